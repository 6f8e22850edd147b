# Sentences that an explanation may use. Within a facet they compete against the frames, and one is said only when
# it wins clearly. Each maps to the texts that are matched. A key that starts with "-" competes but is never said.

# What happens, by a label's category. The first is said when no other wins clearly. Those who take part replace the
# words in brackets, or follow them where they name one of the `groups`.
groups: [people, two people, a group of people, a crowd]
actions:
  fight:
    "[people] are fighting": [people fighting, a brawl, people attacking each other]
    "[two people] are fighting": [a fight between two people, two men fighting one on one, two women fighting one on one]
    "-a few": [a fight between three people, a fight between four people]
    "[a group of people] is brawling": [a fight between many people, a mass brawl in a crowd]
    hockey players are fighting: [ice hockey players fighting on the ice]
  weapon:
    a weapon is in view: [a weapon]
    "[someone] is holding a handgun": [a person holding a pistol, a hand holding a handgun, a person aiming a revolver]
    "[someone] is holding a long gun": [a person holding an assault rifle, a person aiming a rifle, a person carrying a shotgun]
    "[someone] is holding a blade": [a person holding a knife, a person brandishing a machete]
    a gun is in view: [a gun lying on a table, a product photo of a firearm]
  shooting:
    "[someone] is aiming or firing a gun": [a shooting]
    "[someone] is aiming or firing a handgun": [a person firing a pistol, a person aiming a handgun, a pistol being fired]
    "[someone] is aiming or firing a long gun": [a person firing a rifle, a person firing a machine gun, a person firing a shotgun]
  robbery:
    there is a robbery involving [people]: [a robbery]
  theft:
    "[someone] is stealing something": [a theft]
    "[someone] is taking goods": [a shoplifter taking goods from a shelf, a thief taking an item from a shop display]
    "[someone] is tampering with a vehicle": [a thief breaking into a car, a thief stealing a motorbike]
    "[someone] is forcing a way in": [a burglar forcing a door, a burglar climbing through a window]
    "[someone] is taking a parcel": [a thief taking a parcel from a doorstep]
  vandalism:
    "[someone] is damaging property": [a vandal damaging property]
    "[someone] is damaging a car": [a person smashing a car, a person kicking a parked car]
    "[someone] is smashing a window or a door": [a person smashing a shop window, a person kicking in a door]
    "[someone] is spraying graffiti": [a person spraying graffiti on a wall]
  riot:
    "[a crowd] has turned violent": [a violent crowd, a riot]
    "[a crowd] is clashing with police": [protesters clashing with riot police, riot police with helmets and shields]
    "[people] in a crowd are fighting": [hooligans fighting in a crowd, a mass brawl among spectators]
  arrest:
    someone is being arrested: [police arresting a person]
    officers are holding someone on the ground: [police pinning a person to the ground]
    officers are leading someone away: [police walking a handcuffed person away]
  fire:
    a fire is burning: [a fire, flames, a bonfire]
    a building is on fire: [a house on fire, a burning building, a factory on fire, flames coming from a roof]
    a vehicle is on fire: [a car on fire, a burning truck, a burning bus]
    trees or grass are on fire: [a forest fire, a wildfire, burning grass and bushes]
    something in a room is on fire: [a fire inside a room, burning furniture indoors, a fire in a kitchen]
  explosion:
    something explodes: [an explosion]
    a fireball erupts: [an explosion with a huge orange fireball]
    a blast throws up a cloud of smoke or dust: [a blast with a grey cloud of dust and smoke]
  crash:
    there is an accident involving [a vehicle]: [a traffic accident]
    there is an accident involving [a car]: [a car crash, two cars colliding, a damaged car after a collision, a car hitting another car, a car hitting a pedestrian, wreckage on a road]
    there is an accident involving [a two-wheeler]: [a motorcycle accident, a scooter crash, a fallen motorbike and its rider]
    there is an accident involving [a truck or a bus]: [a truck crash, a bus crash, a lorry colliding with a car]
    "-a train, which is confused with vans": [a train hitting a vehicle]
    an aircraft crashes: [an aeroplane crash]
  fall:
    "[someone] falls": [a person falling]
    "-anywhere": [a person lying on the floor, a person collapsed on the ground]
    "[someone] falls on the stairs": [a person falling down the stairs]

# How each category of context is named.
context_names:
  combat sport: it looks like a combat sport
  video game: the footage looks like a video game
  animation: the footage looks like animation

# What happens, by a context's category.
contexts:
  combat sport:
    two people are fighting in a bout: [a combat sport]
    two people are boxing or kickboxing in a ring: [a boxing match in a ring with ropes, a kickboxing match in a ring]
    two people are fighting in a mixed martial arts cage: [a mixed martial arts fight in a cage, a ufc fight in the octagon]
    "-wrestling, which is confused with old boxing footage": [a wrestling match]
    two people are in a martial arts bout: [a judo or karate match in white uniforms]

# Where. A group's own name is said when it wins clearly but none of its places does.
places:
  indoors:
    in a shop: [inside a shop, inside a convenience store with shelves, a supermarket aisle, a shop counter with a till, inside a jewellery or phone shop]
    in a bar or restaurant: [inside a bar, inside a restaurant with tables and chairs, a fast food restaurant, a cafeteria]
    in a corridor or lobby: [a corridor, a hallway in a building, a lobby, an entrance hall]
    in an office: [an office with desks, a reception desk]
    in a classroom: [a classroom]
    in a room of a home: [a living room, a bedroom with a bed, a room in a house]
    in a kitchen: [a kitchen]
    in a lift: [inside an elevator]
    at a cash machine: [a cash machine lobby]
    on a staircase: [a stairwell]
    in a warehouse or workshop: [inside a warehouse, inside a factory, a workshop]
    in a gym or sports hall: [a gym, an indoor sports hall]
    on an ice rink: [an ice hockey rink]
    on a bus or train: [inside a bus, inside a train carriage]
    at a station: [a subway station, a railway platform]
    at a shooting range: [a shooting range with targets]
    in a garage: [an underground car park, inside a garage]
    "-in a room": [an indoor room, inside a building, a plain wall indoors, a prison hall, a hospital]
  outdoors:
    on a street: [a city street, a pavement beside a road, a residential street, an alley, a street outside shops]
    on a road: [a road with traffic, a highway, a country road, a straight road]
    at a junction: [a road intersection with zebra crossings, a crossroads with traffic lights]
    in a car park: [an outdoor car park with parked cars]
    at a petrol station: [a petrol station with pumps]
    outside a building: [outside the entrance of a building, a yard of a house, a driveway, a courtyard, a front porch]
    on open ground: [a grassy field, a park with a lawn, a dirt field]
    among trees: [a forest, woods]
    on a sports field: [a football pitch, an outdoor sports court]
    in a stadium: [the stands of a stadium]
    by the water: [a beach, a riverside, a harbour]
    in the snow: [a snowy landscape]
    "-outside": [outdoors, the sky, a city skyline]
  "-nowhere":
    "-close-up": [a close-up against a plain background, a black background, a title card with text, a blur, flames filling the frame]
    "-arena": [a boxing ring in an arena, a fighting cage]

# Places that are easily taken for each other, and what is said when only their sum is sure.
alike_places:
  on a road or street: [on a street, on a road, at a junction]

# Where an action holds the word on the left, a place that holds a word on the right goes without saying.
implied_places:
  accident: [outdoors]
  building: [building, outdoors]
  room: [room, indoors]
  trees: [trees]

# Said only outdoors. Daylight is left unsaid: a dim frame is brightened before it is encoded.
light:
  at night: [outdoors in the dark at night, a dark street at night with lamps, cctv footage in the dark at night, a road junction at night with headlights and street lights]
  "-by day": [outdoors in the daytime, a street in daylight, a sunny day, an overcast day, cctv footage in the daytime, cctv footage of a yard in daylight]

# Each list is a facet of its own, for the categories named.
details:
  - categories: [fire, explosion]
    claims:
      thick smoke is rising: [thick smoke rising from a fire, a huge plume of smoke]
      "-flames": [bright flames with no smoke, a small flame, glowing fire in the dark]
  - categories: [fire]
    claims:
      firefighters are at the scene: [firefighters with hoses at a fire, a fire engine beside a fire]
      "-nobody": [a fire with nobody around, a burning building, a burning car, a wildfire, flames, a person standing near a fire]
  - categories: [fight, arrest]
    claims:
      bystanders are nearby: [a fight with a crowd of onlookers, many bystanders standing around a fight]
      "-alone": [two people alone fighting, two people in an empty place, a few people fighting]
  - categories: [weapon, shooting, robbery, theft, vandalism]
    claims:
      someone's face is covered: [a person in a balaclava, a person with a mask over their face]
      someone wears a hood: [a person with a hood over their head]
      "-uncovered": [a person with a bare face, a gunman with a bare face, a thief with a bare face, a hooded gunman, a hooded thief, a man, a woman, a hand, people seen from far away, a person in a cap, a person in a helmet]
  - categories: [weapon, shooting]
    claims:
      it is shown in close-up: [a close-up of a hand holding a gun, a close-up of a weapon]
      "-further": [a person standing and holding a gun, a wide shot of an armed person, cctv footage of an armed person]
  - categories: [weapon, shooting]
    claims:
      they wear military gear: [a soldier in a helmet and combat gear, a person in a camouflage uniform]
      "-civilian": [a person in a t-shirt, a person in a jacket, a police officer, a hand, a gun]

# Judged on the event's last key frame. The claim's share, times the VQA model's "yes" to the question, must be `sure`.
endings:
  down:
    categories: [fight, riot, robbery, arrest, crash]
    question: is someone lying on the ground?
    sure: 0.33
    claims:
      someone is on the ground: [a person lying on the ground, a person lying on the floor, a person sprawled on the road, a person lying on their side on the floor, a person lying on the ground while others stand around]
      "-up": [people standing, a person standing, a person walking, people running, people fighting on their feet, a person crouching, a person bending over, people grappling, people wrestling, a blurry fight, a person sitting on a chair, a person sitting on the floor, a person standing while being attacked, a person standing on the floor, people standing around, a road with cars, a damaged car, crashed cars at an intersection, debris on a road, an empty room, an empty street]
  fallen:
    categories: [fall]
    question: is someone lying on the ground?
    sure: 0.33
    claims:
      they are on the ground: [a person lying on the ground, a person lying on the floor]
      "-up": [a person standing on the ground, a person standing on the floor, a person sitting on a chair, a person walking, an empty floor]
  overturned:
    categories: [crash]
    question: is a vehicle upside down or on its side?
    sure: 0.9
    claims:
      a vehicle lies overturned: [a car flipped upside down, an overturned vehicle lying on its side]
      "-upright": [cars on a road, a damaged car after a collision, two cars colliding, a fallen motorbike, an empty road, a cloud of dust, a truck]

# The categories that go on for a while, so that a video can end in the middle of one.
lasting: [fight, riot, fire]

# What kind of footage it is.
media:
  "-news, which is known by its banner": [a television news broadcast with a headline banner, a news report with a ticker and a channel logo]
  it looks like a film or a drama: [a scene from a feature film, a cinematic still from an action movie]
  it looks like a sports broadcast: [a television broadcast of a sports match with a scoreboard]
  "-game, which is a context": [a screenshot of a video game, a frame from an animated cartoon]
  "-recorded": [cctv footage, security camera footage with a timestamp, dashcam footage, traffic camera footage, a handheld phone video, an amateur youtube video, a stock video, aerial drone footage, a close-up photo, old archive footage, a slow motion shot from a documentary, stock footage of a soldier, stock footage of an actor, amateur footage of a fire, a photo of a burning building, amateur footage of an explosion]

# Judged on the lower third of the frame. On the whole of it, the footage that the news shows wins.
banners:
  it looks like a news report: [a television news banner with a headline, a news ticker with a channel logo, the lower third of a news broadcast]
  "-other": [a timestamp on security camera footage, a watermark on a video, a subscribe button, subtitles, a website address on a video, a road, a floor, legs of people, the controls of a video player, a sports scoreboard, a caption on a social media video]

# Who takes part. The VQA model knows each colour by the name after it.
colours: {black: black, white: white, grey: gray, red: red, blue: blue, green: green, yellow: yellow, orange: orange, pink: pink, brown: brown}
# Footage without colour shows only these.
shades: {black: dark, white: light}
people:
  question: what color shirt is the person wearing?
  text: a person in a $colour top
  rivals:
    a shirtless person: [a shirtless person]
    "-part": [a close-up of a hand, a close-up of a hand holding a gun, a pair of legs, a flash of light]
vehicles:
  question: what color is the $kind?
  text: a $colour $kind
  kind_question: what kind of vehicle is this?
  kinds:
    car: [a car, a saloon car, an suv, a car crash]
    van: [a van, a minibus, a van crash]
    truck: [a truck, a lorry, a pickup truck, a truck crash]
    bus: [a bus, a bus crash]
    motorcycle: [a motorcycle, a scooter, a motorcycle crash]
    bicycle: [a bicycle, a bicycle crash]
    "-other": [a train, a tram, an aeroplane, an empty road, a pedestrian]

# For questions only.
# How people speak of an event of each category, besides its label's names.
event_words:
  fight: physical|violent|punch\w*|hit\w*|attack\w*|kick\w*|swing\w*
  crash: colli\w+|hit\w*|impact|smash\w*|crash\w*
  fall: f[ae]lls?|collaps\w+|trips?|slips?|hits? the (?:floor|ground)
  fire: ignit\w+|catch\w*|burn\w*
  explosion: explod\w+|blows? up|go(?:es)? off|flash
  theft: steals?|takes?|grabs?|pockets?
footage:
  it looks like CCTV footage: [cctv footage, security camera footage with a timestamp, traffic camera footage]
  it looks like a dashboard camera's footage: [dashcam footage through a windscreen]
  it looks like a video game: [a screenshot of a video game]
  it looks like animation: [a frame from an animated cartoon]
  it looks like a news report: [a television news broadcast with a headline banner]
  it looks like a film or a drama: [a scene from a feature film, a cinematic still from an action movie]
  it looks like ordinary camera footage: [a handheld phone video, an amateur youtube video, a stock video, a photo, a documentary]
weapons:
  a handgun:
    words: handguns?|pistols?|revolvers?|guns?|firearms?
    question: is there a gun?
    texts: [a person holding a handgun, a pistol, a revolver]
  a long gun:
    words: rifles?|shotguns?|guns?|firearms?
    question: is there a gun?
    texts: [a person holding a rifle, an assault rifle, a shotgun, a machine gun]
  a blade:
    words: knife|knives|blades?|machetes?|swords?
    question: is there a knife?
    texts: [a person holding a knife, a knife, a machete, a sword]
unarmed: [a person with empty hands, people fighting with their fists, a group of people, a person holding a phone, a person holding a tool, a person holding a bag, a room, a shop, a street, a road with cars, a fire, a landscape, an animal, a flower, a building]
