// What needs no server: shielding, seeking and keys.
(() => {
  const find = (selector) => document.querySelector(selector);
  const player = () => find("#mv-player video");
  const isRevealed = () => document.documentElement.classList.contains("mv-revealed");

  function reveal(revealed) {
    document.documentElement.classList.toggle("mv-revealed", revealed);
    localStorage.setItem("mmvad-revealed", revealed ? "yes" : "");
    if (player()) player().muted = !revealed;
  }

  function playOrPause() {
    if (player()) player().paused ? player().play() : player().pause();
  }

  function seek(seconds) {
    if (player()) player().currentTime = seconds;
  }

  function openNeighbour(step) {
    const items = [...document.querySelectorAll(".mv-row, .mv-hit")].filter((item) => item.offsetParent);
    const next = items[items.findLastIndex((item) => item.classList.contains("mv-current")) + step];
    next?.click();
    next?.scrollIntoView({ block: "nearest" });
  }

  document.addEventListener("click", (event) => {
    const near = (selector) => event.target.closest(selector);
    if (near("[data-shield]")) reveal(!isRevealed());
    else if (near("[data-play], #mv-player video")) playOrPause();
    else if (near("[data-seek]")) seek(+near("[data-seek]").dataset.seek);
    else if (near(".mv-timeline")) {
      const box = near(".mv-timeline").getBoundingClientRect();
      seek(((event.clientX - box.left) / box.width) * near(".mv-timeline").dataset.length);
    }
  });

  const press = (id) => () => find("#mv-heading")?.offsetParent && find(id).click();
  const keys = {
    v: () => reveal(!isRevealed()),
    " ": playOrPause,
    j: () => openNeighbour(1),
    k: () => openNeighbour(-1),
    n: () => find("#mv-note input, #mv-note textarea")?.focus(),
    l: () => find("#mv-label input")?.focus(),
    c: press("#mv-confirm"),
    d: press("#mv-dismiss"),
    r: press("#mv-relabel"),
    e: press("#mv-escalate"),
    u: press("#mv-undo"),
  };
  document.addEventListener("keydown", (event) => {
    if (event.target.matches("input, textarea, select")) {
      const finishes = event.key === "Enter" && event.target.closest("#mv-note, #mv-label, #mv-name");
      if (event.key === "Escape" || finishes) setTimeout(() => event.target.blur());
      return;
    }
    const action = keys[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    event.preventDefault();
    action();
  });

  document.addEventListener("input", (event) => {
    if (event.target.closest("#mv-name")) localStorage.setItem("mmvad-name", event.target.value);
  });

  const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
  setInterval(() => {
    const video = player();
    const timeline = find(".mv-timeline");
    if (video && timeline) {
      video.muted = !isRevealed();
      video.parentElement.classList.toggle("mv-playing", !video.paused);
      find(".mv-time").textContent = clock(video.currentTime);
      find(".mv-playhead").style.left = `${Math.min(100, (video.currentTime / timeline.dataset.length) * 100)}%`;
    }
    const open = find(".mv-heading")?.dataset.open;
    for (const item of document.querySelectorAll(".mv-row, .mv-hit")) {
      item.classList.toggle("mv-current", item.dataset.video === open);
    }
  }, 100);

  window.mmvad = {
    download(file) {
      Object.assign(document.createElement("a"), { href: file.url, download: file.orig_name }).click();
    },
    recallName() {
      const box = find("#mv-name input, #mv-name textarea");
      const name = localStorage.getItem("mmvad-name");
      if (!box || box.disabled || !name) return;
      box.value = name;
      box.dispatchEvent(new Event("input", { bubbles: true }));
    },
  };
  reveal(Boolean(localStorage.getItem("mmvad-revealed")));
})();
