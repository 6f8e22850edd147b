# Sentences that an explanation may use. Within a facet they compete against the frames, and one is said only when
# it wins clearly. Each maps to the texts that are matched. A key that starts with "-" competes but is never said.

# What happens, by a label's category. The first is said when no other wins clearly.
actions:
  fight:
    people are fighting: [people fighting, a brawl, people attacking each other]
    two people are fighting: [a fight between two people, two men fighting one on one, two women fighting one on one]
    "-a few": [a fight between three people, cctv footage of a fight, cctv footage of two people fighting]
    a group of people is brawling: [a fight between many people, a mass brawl in a crowd]
    people are fighting, and someone is down on the ground: [a person lying on the ground being attacked, two people wrestling on the ground, a person kicking someone lying on the floor, a person on top of another on the floor]
    hockey players are fighting: [ice hockey players fighting on the ice]
  weapon:
    a weapon is in view: [a weapon]
    someone is holding a handgun: [a person holding a pistol, a hand holding a handgun, a person aiming a revolver]
    someone is holding a long gun: [a person holding an assault rifle, a person aiming a rifle, a person carrying a shotgun]
    someone is holding a blade: [a person holding a knife, a person brandishing a machete]
    a gun is in view: [a gun lying on a table, a product photo of a firearm]
  shooting:
    someone is aiming or firing a gun: [a shooting]
    someone is aiming or firing a handgun: [a person firing a pistol, a person aiming a handgun, a pistol being fired]
    someone is aiming or firing a long gun: [a person firing a rifle, a person firing a machine gun, a person firing a shotgun]
  robbery:
    someone is being robbed: [a robbery]
    a robbery is taking place: [a robber at a shop counter, a robber confronting a cashier at the till]
    "-elsewhere": [a mugger snatching a bag from a pedestrian]
  theft:
    something is being stolen: [a theft]
    someone is taking goods: [a shoplifter taking goods from a shelf, a thief taking an item from a shop display]
    someone is tampering with a vehicle: [a thief breaking into a car, a thief stealing a motorbike]
    someone is forcing a way in: [a burglar forcing a door, a burglar climbing through a window]
    someone is taking a parcel: [a thief taking a parcel from a doorstep]
  vandalism:
    someone is damaging property: [a vandal damaging property]
    someone is damaging a car: [a person smashing a car, a person kicking a parked car]
    someone is smashing a window or a door: [a person smashing a shop window, a person kicking in a door]
    someone is spraying graffiti: [a person spraying graffiti on a wall]
  riot:
    a crowd has turned violent: [a violent crowd, a riot]
    a crowd is clashing with police: [protesters clashing with riot police, riot police with helmets and shields]
    people in a crowd are fighting: [hooligans fighting in a crowd, a mass brawl among spectators]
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
    there is a road accident: [a traffic accident]
    there is a road accident involving a car: [a car crash, two cars colliding, a damaged car after a collision, a car hitting another car, a car hitting a pedestrian, wreckage on a road]
    there is a road accident involving a two-wheeler: [a motorcycle accident, a scooter crash, a fallen motorbike and its rider]
    there is a road accident involving a truck or a bus: [a truck crash, a bus crash, a lorry colliding with a car]
    a vehicle has overturned: [a car flipped upside down, an overturned vehicle lying on its side]
    a train is in a collision: [a train hitting a vehicle]
    an aircraft crashes: [an aeroplane crash]
  fall:
    someone falls: [a person falling]
    someone has fallen and is lying down: [a person lying on the floor, a person collapsed on the ground]
    someone falls on the stairs: [a person falling down the stairs]

# How each category of context is named.
context_names:
  combat sport: it looks like a combat sport
  video game: the footage looks like a video game
  animation: the footage looks like animation

# What happens, by a context's category.
contexts:
  combat sport:
    two people are fighting in a combat sport: [a combat sport]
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
    on a road: [a road with traffic, a highway, a country road, a road junction, a crossroads with traffic lights]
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

# Where an action holds the word on the left, a place that holds a word on the right goes without saying.
implied_places:
  road: [road, street, outdoors]
  building: [building, outdoors]
  room: [room, indoors]
  trees: [trees]

# Said only outdoors.
light:
  at night: [outdoors in the dark at night, a dark street at night with lamps, cctv footage in the dark at night]
  in daylight: [outdoors in the daytime, a street in daylight, a sunny day, an overcast day, cctv footage in the daytime, cctv footage of a yard in daylight]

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
      "-uncovered": [a person with a bare face, a man, a woman, a hand, people seen from far away, a person in a cap, a person in a hood]
  - categories: [weapon, shooting]
    claims:
      it is shown in close-up: [a close-up of a hand holding a gun, a close-up of a weapon]
      "-further": [a person standing and holding a gun, a wide shot of an armed person, cctv footage of an armed person]
  - categories: [crash]
    claims:
      it happens at a junction: [a crossroads, a road intersection with zebra crossings and traffic lights]
      there is snow on the ground: [a road covered in snow]
      "-road": [a straight road, a highway, a street, a tunnel, a car park, a close-up of a car]

# A claim under `needs_steady_camera` is dropped where the camera moves.
footage:
  &cctv the footage is from a CCTV camera: [cctv footage, security camera footage from above, traffic camera footage]
  the footage is from a dashboard camera: [dashcam footage through a windscreen]
  "-other": [a handheld phone video, a scene from a film, a television broadcast, a stock video, aerial drone footage, a close-up photo]
needs_steady_camera: [*cctv]
