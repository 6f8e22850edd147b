"""The English words that tell one kind of question from another. Each is a pattern for whole words."""

WHY_FLAGGED = (
    r"(?:why|what|reason)\b.*\b(?:flag\w*|queue\w*|review\w*|raised|reported|trigger\w*|wrong|problem)|"
    r"why is (?:this|it) here"
)
UNKNOWABLE = (
    r"^(?:who|whose|why)(?! (?:says?|said|shouts?|is (?:involved|there|fighting)))|named?|how old|ages?|race|"
    r"ethnic\w*|nationality|religion|gender|minors?|kids?|child|children|identity|motive|fault|guilty|drunk|plates?|"
    r"purpose|deliberate\w*|intention\w*|(?:what|which) (?:city|country|year|date|day|caused|started)|cause|"
    r"(?:fighting|arguing) (?:about|over)|how (?:much(?! of)|bad|badly|serious|fast)|injur\w+|hurt|dead|die[ds]?|"
    r"killed|surviv\w+|ok|okay|know each other|(?:il)?legal\w*|licen[cs]ed?|own(?:ed|s|er)|allowed|permi\w+|insured"
)
GENUINE = r"real|fake|staged|genuine|toy|replica|loaded|acting|prank|ai|acted|cgi|edited|slow motion|sped up"

SPEECH = r"says?|said|saying|speak\w*|spoken?|speech|shout\w*|yell\w*|words?|mention\w*|transcri\w+|threats?|for help"
VOICE = r"s?he|they|anyone|someone|speak\w*|spoken?|speech|shout\w*|yell\w*|transcript"
WRITING = (
    r"text|writ\w+|subtitles?|captions?|headlines?|banners?|watermarks?|website|url|"
    r"(?:screen|signs?|card|title|label|logo|note) (?:says?|reads?)"
)
SOUND = r"hear\w*|sounds?|noises?|audible|audio|gunshots?|sirens?|scream\w*|music|loud|bang"

VIDEO_LENGTH = r"how long is (?:it|this|(?:the|this) (?:video|clip))$"
HOW_LONG = r"how (?:long|much of|many seconds)|duration"
WHEN = rf"^when|what (?:time(?! of day)|point|second)|time ?stamps?|where in the \w+|{HOW_LONG}"
INCIDENT = r"(?:it|this|that|incident|event|action|impact|thing)(?: \w+){0,2}$"
ENDING = r"how (?:does|did|do) .*(?:end|finish)|outcome|aftermath"
OVERVIEW = (
    r"what (?:is |was )?(?:happen\w*|going on)|describe|summar\w+|tl;?dr|rundown|what am i looking at|"
    r"what (?:is|does) (?:this|th(?:e|is) (?:video|clip))(?: show\w*| about)?$|what \w+ .*(?:do|doing)$|"
    r"what is (?:burning|on fire)|anything (?:bad|harmful|violent)"
)

FOOTAGE = (
    r"(?:video ?)?game|gameplay|cartoon|animat\w+|cctv|security cam\w*|surveillance|dash ?cam\w*|movie|film|news|"
    r"(?:kind|type|sort) of (?:footage|camera|video)"
)
LIGHT = (
    r"day or night|night or day|time of day|(?:it|this)(?: at| during the| in the)? (?:night|day)(?: ?time)?$|daylight"
)
PLACE = (
    r"^where(?:$| \w+ (?:this|it|they|the (?:video|clip|scene)|.*(?:happen\w*|place|filmed)))|setting|location|"
    r"indoors?|outdoors?|inside or outside|(?:kind|type|sort) of (?:place|room|shop|building)|what room"
)

WHO = r"^who is"
WHAT = r"^what|^which|describe"
TAKING_PART = r"involved|tak\w+ part|attackers|robbers|thieves|fighters"
PEOPLE = r"people|persons?|anyone|anybody|someone|men|guys|attackers|robbers|thieves|fighters|involved"
SOMEONE = rf"{PEOPLE}|s?he|his|her|him|they|their|guy|man|wom[ae]n"
ONLOOKERS = r"watch\w*|bystanders?|onlookers?"
CLOTHES = r"cloth\w+|wearing|shirts?|tops?|dressed"
VEHICLES = r"vehicles?|cars?"
# The detector's names, by what people call them.
BOXED = {
    "person": "person|people|anyone|someone", "car": "cars?", "bus": "bus(?:es)?", "truck": "trucks?|lorr(?:y|ies)",
    "motorcycle": "motor(?:cycle|bike)s?|scooters?", "bicycle": "bicycles?",
}  # fmt: skip
IN_VIEW = r"(?:(?:an?|any) )?(?:{})(?: (?:in|on) (?:the |this )?(?:frame|shot|view|screen|picture|scene))?"
WEAPON_KIND = r"\w*guns?|pistols?|revolvers?|rifles?|firearms?|knife|knives|blades?|machetes?|swords?"
ANY_WEAPON = rf"{WEAPON_KIND}|weapons?|armed"
VICTIM = r"(?:gets?|got|been|being|anyone|anybody|someone) shot"
WEAPON_USE = r"fire[ds]?|firing|shots?|shoot\w*|use[ds]?|point\w*|aim\w*|stab\w*|other|object"
DOWN = (
    r"on the (?:ground|floor)|lying|knocked out|(?:gets?|got|stands?) (?:back )?up|"
    r"(?:goe?s?|stays?|still|knocked) down"
)

OPEN = r"^(?:what|which|how|where|who)|weather|conditions"
THING = r"wearing|holding|carrying|riding|kind|type|sort|animal|vehicle|object|weather|sport"
COLOUR_OF = (
    r"colou?rs? (?:of |is |are |was |were )?(?:the |his |her |their )?([a-z -]+?)"
    r"(?: (?:is|are|was|were|that|on|in|of)\b.*)?$"
)
EITHER = r"(?:.*\b(?:a|an|it|this|they) )?([a-z -]+) or (?:an? )?([a-z -]+)"
OVERTURNED = r"flip\w*|overturn\w*|roll\w* over|upside down"
MOVING = r"(?!wear|hold|carry|burn|build|anyth|someth)\w{3,}ing"
# As against a state, which one frame can show.
DEED = (
    r"^(?:does|do|did|has|have)(?! .*\b(?:have|wear|hold|carry|show|look)\b)|being|gets?|got|hit|"
    r"(?!cover|park|mask|damag|crowd|hood|involv|arm|overturn)\w{3,}ed"
)
