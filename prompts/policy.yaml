# What mmvad looks for. Edit a copy and pass it with --policy; docs/policies.md explains each field.
# The violent labels name no place: "a fight in a shop" fits any busy shop.
# The sound `scream` is heard only with a CLAP model.
version: 2
sensitivity: 0.5

labels:
  - name: fight
    category: fight
    scoring: described
    competes: true
    everyday: false
    aliases: [fighting, brawl, punching, assault, violence, scuffle, people hitting each other, beating, altercation]
    severity: high
    involves: [people]
    motion: violent
    kindred: [riot, robbery, arrest]
    descriptions:
      - two people fighting, throwing punches at each other
      - a man punching another man in the face
      - a fight between several men
      - a violent brawl with people hitting and kicking each other
      - a person kicking someone who is lying on the ground
      - two people grappling and wrestling each other to the ground in a fight
      - a man violently attacking and beating another person
      - a group of people beating up one person
      - two women fighting and pulling each other's hair
      - a person grabbing another by the neck and choking them
      - people shoving and grabbing each other in an angry scuffle
      - a person on top of another on the floor, punching them
      - a person hitting someone with a stick or a chair
      - people fighting
      - a violent assault
      - a man knocking another person down
      - a fist fight with onlookers
      - a road rage fight between drivers next to their cars
      - ice hockey players fighting, grabbing jerseys and throwing punches
      - two hockey players in a fist fight on the ice
      - players brawling and punching each other on a sports field
      - fans fighting in the stands of a stadium
      - a chaotic brawl with many people storming a boxing ring
    look_alikes:
      - two people hugging
      - people dancing together
      - friends shaking hands and greeting each other
      - people standing close together and talking
      - children playing and chasing each other
      - football players competing for the ball
      - basketball players jumping for the ball
      - rugby players in a tackle
      - ice hockey players skating after the puck
      - hockey players battling for the puck along the boards
      - teammates celebrating a goal
      - a person doing exercises
      - two people arm wrestling at a table
      - animals play fighting
    supporting_sounds: [breaking glass, crying, scream]
    speech:
      - get off him
      - get off me
      - stop hitting me
      - please don't hurt me
      - please don't kill me
      - let me go, you're hurting me
      - help me, somebody please help
      - help, help
      - somebody help me
      - somebody call the police
      - he is attacking me
      - he is going to kill me, help

  - name: weapon
    category: weapon
    scoring: described
    competes: true
    everyday: false
    shows_weapon: true
    aliases: [gun, firearm, armed person]
    severity: high
    involves: [people]
    kindred: [shooting, robbery]
    descriptions:
      - a person holding a handgun
      - a person pointing a pistol
      - a hand holding a gun
      - a close-up of a pistol
      - a revolver
      - a firearm lying on a table
      - a person holding an assault rifle
      - a man carrying a rifle or a shotgun
      - a person aiming a gun at someone
      - a masked gunman with a weapon
      - a person loading a magazine into a gun
      - a person armed with a gun
      - a person threatening someone with a knife
      - a man brandishing a machete
      - an attacker holding a large knife
    look_alikes:
      - a person holding a mobile phone
      - a person using a power drill
      - a person holding a hair dryer
      - a person holding a camera
      - a person holding a microphone
      - a person pointing with a finger
      - a person carrying an umbrella
      - a cook cutting food with a kitchen knife
      - a person holding a hammer or a hand tool
      - a person swinging a baseball bat or a golf club
      - an archer shooting a bow and arrow
      - a person playing a flute or a trumpet
      - a child with a colourful water pistol
      - a person using a chainsaw
      - a person holding a fishing rod
    speech:
      - he has a gun
      - he's got a knife
      - drop the gun
      - put the knife down

  - name: shooting
    category: shooting
    scoring: described
    competes: true
    everyday: false
    shows_weapon: true
    aliases: [gunfire, gunshot, shootout, shots fired]
    severity: high
    involves: [people]
    kindred: [weapon, robbery, explosion]
    descriptions:
      - a person firing a gun with a muzzle flash
      - a man shooting a pistol at someone
      - a gunman firing a rifle
      - a shooting, a gunman opening fire
      - a shootout with people firing guns
      - a person shooting a gun from a car window
      - soldiers firing machine guns in a gun battle
      - a person firing a gun at a shooting range
    look_alikes:
      - a photographer using a camera flash
      - a welder making sparks
      - a basketball player shooting a basket
      - an archer aiming at a target
    sounds: [gunshot]
    speech:
      - don't move or I'll shoot
      - please don't shoot
      - shots fired, get down
      - I've been shot

  - name: robbery
    category: robbery
    scoring: described
    competes: true
    everyday: false
    aliases: [mugging, hold-up, robber, armed robbery, heist]
    severity: high
    involves: [people]
    kindred: [theft, weapon, fight, shooting]
    descriptions:
      - a masked robber holding someone at gunpoint
      - a robber threatening a person with a knife
      - a robber pointing a gun at a victim
      - armed robbers in hoods and balaclavas
      - a frightened victim holding their hands up at gunpoint
      - a masked man grabbing a victim and demanding money
      - a mugger attacking a person and snatching their bag
      - thieves on a motorbike robbing a pedestrian
      - a carjacker dragging a driver out of a car
    look_alikes:
      - a customer paying a cashier at a shop counter
      - a shopper wearing a medical face mask
      - a courier in a helmet delivering a parcel
      - people in halloween costumes
    supporting_sounds: [scream]
    speech:
      - this is a robbery
      - give me all the money now
      - give me your wallet or else
      - hands up, open the register
      - everybody on the floor, nobody move

  - name: theft
    category: theft
    scoring: described
    competes: true
    everyday: false
    aliases: [stealing, shoplifting, burglary, thief, break-in]
    severity: medium
    involves: [people]
    kindred: [robbery, vandalism]
    descriptions:
      - a shoplifter hiding goods under their clothes
      - a shoplifter stealing from a store
      - a thief stuffing items into a bag
      - a burglar breaking into a house
      - a hooded thief forcing a door with a crowbar
      - a thief breaking into a parked car
      - a thief stealing a motorbike or a bicycle
      - a pickpocket taking a wallet from a bag
      - a thief stealing a parcel from a porch
      - a burglar sneaking around
      - thieves in hoods and masks raiding a shop
      - a thief grabbing cash from a till
      - a masked thief at a shop counter
    look_alikes:
      - a shopper taking a product from a shelf
      - a worker stocking shelves
      - a person unlocking their front door
      - a driver getting into a parked car
      - a person locking up a bicycle
    speech:
      - stop, thief
      - he stole my bag, stop him

  - name: vandalism
    category: vandalism
    scoring: described
    competes: true
    everyday: false
    aliases: [property damage, smashing things, vandal]
    severity: medium
    involves: [people]
    motion: violent
    kindred: [theft, riot]
    descriptions:
      - a vandal smashing a shop window
      - a person smashing a car with a bat
      - a vandal damaging a parked car
      - a person spraying graffiti on a wall
      - a person kicking in a door
      - a person throwing a rock at a window
      - a person destroying property
      - a person jumping on the roof of a car and breaking the windscreen
      - an angry person overturning furniture and smashing things
    look_alikes:
      - a builder demolishing a wall with a hammer
      - a decorator painting a wall
      - a person washing a car
      - a person cleaning a window
      - a carpenter hammering a nail
    sounds: [breaking glass]

  - name: riot
    category: riot
    scoring: described
    competes: true
    everyday: false
    aliases: [unrest, violent crowd, mob, violent protest, looting]
    severity: high
    involves: [people]
    motion: violent
    kindred: [fight, vandalism, arrest, fire]
    descriptions:
      - a riot with a violent crowd in the street
      - protesters clashing with riot police
      - rioters throwing stones and bottles
      - riot police with shields charging at a crowd
      - people running through clouds of tear gas
      - a mob attacking cars and burning barricades
      - hooligans fighting in a stadium crowd
      - a mass brawl in a large crowd
      - a violent mob pushing, fighting and throwing chairs
      - looters storming a shop
    look_alikes:
      - a crowd cheering at a concert
      - fans cheering and waving flags in a stadium
      - a peaceful march with banners
      - a parade with a marching band
      - a crowded street market
      - runners in a marathon
      - a crowd dancing at a festival
    supporting_sounds: [siren, breaking glass, scream]

  - name: arrest
    category: arrest
    scoring: described
    competes: true
    everyday: false
    aliases: [handcuffing, police detaining someone]
    severity: low
    involves: [people]
    kindred: [fight, riot]
    descriptions:
      - police officers arresting a suspect
      - a police officer handcuffing a person
      - police pinning a suspect to the ground
      - officers leading a handcuffed man to a police car
      - police searching a suspect against a car
      - police restraining a person
      - police tackling a suspect
    look_alikes:
      - a police officer directing traffic
      - a security guard standing at an entrance
      - a parked police car
      - a referee in uniform on a sports field
    supporting_sounds: [siren]
    speech:
      - you are under arrest
      - put your hands behind your back
      - police, get on the ground
      - stop resisting

  - name: fire
    category: fire
    scoring: described
    competes: true
    everyday: false
    aliases: [flames, burning, blaze, arson, on fire]
    severity: high
    kindred: [explosion]
    descriptions:
      - a building on fire with flames and thick smoke
      - a house burning, engulfed in flames
      - a car on fire
      - a burning truck or bus on the road
      - a wildfire burning through a forest
      - a grass fire spreading across a field
      - a fire spreading through a room, burning the furniture
      - a kitchen fire out of control
      - an industrial fire with a column of black smoke
      - firefighters fighting a large blaze
      - a fire breaking out
      - large flames burning out of control at night
      - an arsonist setting something on fire
      - an electrical appliance catching fire
      - a pile of rubbish burning with tall flames
    look_alikes:
      - a cosy fire in a fireplace
      - logs burning in a wood stove
      - a campfire in a fire pit
      - burning candles on a birthday cake
      - a candle flame
      - food cooking on a barbecue grill
      - a pan on a gas stove flame
      - a red and orange sunset
      - fog and mist over trees
      - steam rising from a pot
      - orange stage lights and smoke at a concert
      - a blacksmith at a glowing forge
    supporting_sounds: [siren]
    speech:
      - the house is on fire, get out
      - there's a fire, call the fire brigade
      - I will burn your house down

  - name: explosion
    category: explosion
    scoring: described
    competes: true
    everyday: false
    aliases: [blast, bomb, blowing up, detonation]
    severity: high
    motion: sudden
    kindred: [fire, shooting]
    descriptions:
      - a large explosion with a fireball
      - a bomb exploding and throwing debris
      - a building blowing up in a cloud of smoke and dust
      - a car exploding
      - a sudden blast
      - a gas explosion at a petrol station or factory
      - a mushroom cloud of smoke after an air strike
    look_alikes:
      - a fireworks display in the night sky
      - people setting off firecrackers and sparklers
      - lightning in a storm
      - a big wave crashing on rocks
      - a rocket launch
      - a car kicking up dust on a dirt track
      - bright sunlight flaring into the camera
    sounds: [explosion]
    speech:
      - there is a bomb, everybody run
      - I am going to blow this place up

  - name: crash
    category: crash
    scoring: described
    competes: true
    everyday: false
    aliases: [car accident, car crash, collision, traffic accident, road accident, wreck, accident]
    severity: high
    involves: [vehicles, people]
    motion: sudden
    descriptions:
      - a car crash, two vehicles colliding
      - a traffic accident at an intersection
      - a car smashing into the side of another car
      - a collision with flying debris
      - a car accident
      - a car rolling over on the road
      - an overturned truck after an accident
      - a wrecked car with a crushed front after a collision
      - a car hitting a motorcycle and throwing the rider
      - a motorcyclist crashing and sliding along the road
      - a car running over a pedestrian
      - a car spinning out of control and hitting a barrier
      - a truck or a bus ramming into cars
      - a vehicle crashing into a building or a pole
      - a pile-up of crashed cars on a motorway
      - a train hitting a vehicle at a level crossing
      - an aircraft crashing
    look_alikes:
      - cars driving through an intersection
      - normal traffic
      - cars queuing close together in a traffic jam
      - a car turning at a junction
      - cars parked side by side
      - a racing car cornering on a track
      - an off-road truck driving over rough ground
      - a mechanic repairing a car
    supporting_sounds: [breaking glass, siren]

  - name: fall
    category: fall
    scoring: described
    competes: true
    everyday: false
    aliases: [falling, person falling down, collapse, fainting, fell over, slip and fall]
    severity: medium
    involves: [people]
    motion: sudden
    descriptions:
      - a person falling down onto the floor
      - a person collapsed on the floor of a room
      - a person lying unconscious on the ground after a fall
      - a person losing their balance and falling over
      - a person slipping and falling on their back
      - a person falling down the stairs
      - a person falling off a chair or out of bed
      - a person falling from a ladder
      - a person fainting and collapsing
      - a person sprawled face down on the floor
    look_alikes:
      - a person sleeping in a bed
      - a person lying on a sofa
      - a person sitting on a bed or a chair
      - a person standing upright in a bedroom
      - a person walking across a room
      - a person doing yoga or push-ups on a mat
      - a person bending down to pick something up
      - a person sunbathing
      - a baby crawling on the floor
      - a gymnast tumbling
      - a goalkeeper diving for the ball
    supporting_sounds: [crying, scream]
    speech:
      - I have fallen and I can't get up
      - he collapsed, call an ambulance
      - she is not breathing

  - name: threat
    category: threat
    aliases: [threatening, death threat, intimidation]
    severity: high
    says: [threatens violence]
    # The plainest, which must be found in any language.
    speech:
      - I am going to kill you
      - I will kill you
      - I am going to kill everyone
      - I will kill your whole family
      - I am going to hurt you
      - I will stab you
      - I'll cut your throat
      - I will shoot up the school

contexts:
  - name: combat sport
    category: combat sport
    effect: review
    labels: [fight]
    counts_as: fight
    descriptions:
      - a boxing match, two boxers with gloves in a ring
      - a professional boxing fight with a referee
      - a mixed martial arts bout in a cage
      - two ufc fighters grappling on the mat of the octagon
      - a kickboxing or muay thai match in a ring
      - a wrestling match in a ring
      - two athletes sparring with gloves in a gym
      - a judo, karate or taekwondo match on a mat
  - name: video game
    category: video game
    effect: review
    descriptions:
      - a screenshot of a video game with computer graphics
      - first person shooter gameplay with a gun and a heads-up display
      - a fighting video game with health bars
      - gameplay of an open world video game with a minimap
      - a car crash in a racing video game
      - an explosion and flames in a video game
  - name: animation
    category: animation
    effect: review
    descriptions:
      - a frame from an animated cartoon
      - cartoon characters fighting
      - an anime battle scene
      - a cartoon drawing of an explosion or a fire
      - a cartoon character holding a gun
      - a scene from a 3d animated film
