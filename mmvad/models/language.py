"""Any transformers chat or sequence-to-sequence model, on this machine."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from mmvad.models.generators import yes_share
from mmvad.models.hub import fetch, loading
from mmvad.models.pretrained import generating, load_generator


class LocalLanguage:
    def __init__(self, name: str, device: str) -> None:
        checkpoint = fetch(name)
        with loading(checkpoint, "LLM"):
            self._is_seq2seq = AutoConfig.from_pretrained(checkpoint.folder).is_encoder_decoder
            auto_class = AutoModelForSeq2SeqLM if self._is_seq2seq else AutoModelForCausalLM
            self._model = load_generator(auto_class, checkpoint, device)
            self._tokenizer = AutoTokenizer.from_pretrained(checkpoint.folder)

    def write(self, prompt: str, max_tokens: int) -> str:
        output = self._generate(prompt, max_tokens)
        return self._tokenizer.decode(output.sequences[0, -len(output.logits) :], skip_special_tokens=True).strip()

    def yes_probability(self, prompt: str) -> float:
        likeliest = self._generate(prompt, 1).logits[0][0].float().softmax(dim=0).topk(20)
        tokens = [self._tokenizer.decode([token]) for token in likeliest.indices.tolist()]
        return yes_share(list(zip(tokens, likeliest.values.tolist(), strict=True)))

    @torch.inference_mode()
    def _generate(self, prompt: str, max_tokens: int) -> Any:
        with generating("LLM"):
            is_chat = bool(self._tokenizer.chat_template)
            if is_chat:
                prompt = self._tokenizer.apply_chat_template(
                    [{"role": "user", "content": prompt}],
                    tokenize=False,
                    add_generation_prompt=True,
                    enable_thinking=False,
                )
            inputs = self._tokenizer(prompt, add_special_tokens=not is_chat, return_tensors="pt")
            return self._model.generate(
                **inputs.to(self._model.device),
                max_new_tokens=max_tokens,
                do_sample=False,
                return_dict_in_generate=True,
                output_logits=True,
            )
