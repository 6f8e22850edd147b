"""The thresholds and weights that were chosen by trial, each with its reason. Training's are in its `Recipe`.

Those under "Decoding", "Movement" and "Cues" shape the head's inputs: changing one means training it again.
Margins and leads are in logits of the image encoder, levels in grey values, and speeds in frame sides a second.
"""

# Scenes

# Frames whose embeddings have a lower cosine show different scenes.
SAME_SCENE = 0.7

# Decoding

# Black bars stay under this after compression.
BAR_LEVEL = 24
# As shares of the side. Less is an encoder's padding; more would leave too little picture to be a border.
NARROWEST_BAR, WIDEST_BAR = 0.02, 0.4
# Blurred sides are wider than this, have less than this share of the middle's detail, and end in a seam this sharp.
NARROWEST_BLURRED_SIDE, BLURRED_DETAIL_SHARE, SEAM_LEVEL = 0.08, 0.3, 5
# Bars that move by less are the same bars, so that the flow is not started again on noise.
SAME_BARS = 0.03
# A dim frame's highlights are lifted to this level, but by no more than this gain, which would lift only noise.
HIGHLIGHT_LEVEL, MOST_GAIN = 170, 4
# A letter that comes or goes changes the picture by this much. Unsure readings are of textures and other scripts.
INK_CONTRAST, SURE_OF_READING = 40, 0.8
# A gap between letters is a space from this probability.
POSSIBLE_SPACE = 0.05

# Movement

# Compression alone changes a pixel by less: in the small grey frame, and in a scene's finer one.
STILL_LEVEL, CELL_CHANGE_LEVEL = 6, 8
# Slower flow is the estimator's noise.
MOVING_SPEED = 0.04
# A cut changes the mean pixel by this much, and even the flow cannot make the two frames correlate this well.
CUT_LEVEL, CUT_CORRELATION = 15, 0.55
# Flow can bend one scene into another. So a change this many times the last half second's is judged without it.
CUT_SPIKE = 4
# The crop's side, as a share of the frame's short side. It must hold two people who are close to the camera.
CROP_SHARE = 0.75

# Panels

# A seam steps by this many times the change beside it, plus this level, which compression alone can make.
STEP_RATIO, STEP_LEVEL = 2.5, 3
# The share of a line that must step: where it divides the frame evenly, and elsewhere, where a door frame is likelier.
GRID_SEAM, LONE_SEAM = 0.7, 0.85
# The same for an inset's outline, and for its faintest side, which may happen to match its ground.
INSET_SEAM, WEAKEST_SEAM = 0.77, 0.6
# An outline needs this many more pixels that step, since lettering and texture make short ones by chance.
CHANCE_STEPS = 25
# Under this share of a side it is a logo, over this share of the area the whole view, and more oblong a banner.
SMALLEST_PANEL, LARGEST_PANEL, LONGEST_PANEL = 0.12, 0.72, 3
# Views over this margin take turns as the crop. An empty room can come close, and must not take an incident's seconds.
TURN_MARGIN = 2.0

# Sampling

# The longest wait between samples of a calm shot, so that no two-second incident is stepped over.
CALM_STRIDE_S = 2
# A label that leads the harmless scenes brings both views every second; one that nearly does, the crop.
SUSPECT_MARGIN, CROP_MARGIN = 0.0, -1.5
# A thumbnail's pixel has changed at a quarter of its contrast, kept within these levels.
CHANGE_LEVELS = (4, 12)
# With fewer changed pixels than this share, the whole view's embedding would hardly move.
SAME_VIEW_SHARE = 0.04
# A sample comes early when the thumbnails correlate less than this, or the jolt passes a floor plus this multiple.
NEW_VIEW_CORRELATION, BURST_JOLT, BURST_RATIO = 0.3, 0.1, 2

# Speech and sound

# Whisper's inventions are less probable than this, and its loops compress better than this (its own default).
LEAST_WORD_PROBABILITY, MOST_REPETITION = 0.45, 2.4
# A sound's probability from which it is listed, and from which it raises an event with nothing on screen.
HEARD_SOUND, NAMED_SOUND, SURE_SOUND = 0.5, 0.8, 0.9
# Words match a phrase at this cosine, if they also lead every harmless sentence, such as an idiom, by this much.
PHRASE_COSINE, PHRASE_LEAD = 0.7, 0.04
# Spreads the usual leads over the review band.
PHRASE_STEEPNESS = 15
# Words reach the meaning model from this logit of the threat filter, or this cosine with what a label `says`.
POSSIBLE_THREAT, SAME_TOPIC_COSINE = -2.5, 0.2
# The meaning model's own doubt counts by this, or unfamiliar small talk would pass for veiled threats.
THREAT_DOUBT_WEIGHT = 0.15

# Cues

# Margins compare the few best texts of each side, and broadly, the better half of a label's with this many rivals.
BEST_TEXTS, BROAD_RIVALS = 3, 40
# A harmless description this close in meaning to an `everyday` label's is the label itself, and no rival.
SAME_THING_COSINE = 0.55
# Each measure enters as log(1 + value / unit), so that its ordinary values are near 1.
MOTION_UNITS = {
    "speed": 0.05, "jolt": 0.05, "erratic": 0.15, "reversal": 0.08, "disorder": 0.15, "moving_share": 0.05,
    "camera_speed": 0.02, "flash": 0.02,
}  # fmt: skip
# In an average over a scene, a neighbour counts fully once its cosine is this far above SAME_SCENE.
SMOOTHING_RAMP, BASELINE_RAMP = 0.2, 0.1
# About the most that the choice of frame, or its compression, moves a margin. Smoothing moves it no further.
MARGIN_NOISE = 1.5
# How far back a scene's usual level is taken from: some roads always look like a crash.
BASELINE_S = 12
# What is left of a burst of movement one and two seconds on, when its aftermath is what shows.
BURST_DECAY = (0.9, 0.6)
# Scoring without a head; also where training starts. Sound and speech alone stay under the review anchor.
_GLANCE_WEIGHTS = {
    "whole_best": 0.25, "whole_broad": 0.25, "crop_best": 0.25, "crop_broad": 0.25,
    "violent_jolt": 0.1, "violent_erratic": 1.0, "violent_reversal": 0.5, "violent_disorder": 0.1,
    "violent_label": -0.5, "sudden_burst": 0.6, "rise": 0.2,
}  # fmt: skip
_AUDIO_WEIGHTS = {"sound": 1.0, "speech": 1.5}
ZERO_SHOT_WEIGHTS = {
    "proposer": _GLANCE_WEIGHTS | _AUDIO_WEIGHTS,
    "verifier": {name: 0.4 * weight for name, weight in _GLANCE_WEIGHTS.items()}
    | {"large_best": 0.25, "large_broad": 0.25, "video": 0.2}
    | _AUDIO_WEIGHTS,
}

# Verifying

# The scan's score from which a second gets a look. Nearly every incident reaches it.
PROPOSAL_SCORE = 0.15
# The cap. A shorter video gets as many looks as one of this length.
LOOKS_PER_MINUTE, SHORTEST_CAPPED_S = 15, 16
# A look stands for the same view this far away; within the cap, no suspect second is further than the second.
FARTHEST_LOOK_S, NEAR_LOOK_S = 8, 2
# Across a cut, it is the same view from this cosine, as when a film cuts back. Two cameras' views seldom reach it.
SAME_VIEW = 0.88
# A second that scores this much more than the looks near it may show something new, and gets its own.
LOOK_SHORTFALL_LOGITS = 1.0
# A correction starts to apply at the first cosine, and applies fully from the second, which a re-encoding keeps.
SAME_MOMENT = (0.96, 0.98)
# A detector's box counts from this probability, and takes part within this share of the mover's short side.
SURE_OF_BOX, PARTICIPANT_REACH = 0.8, 0.5
# A person is obscured from this probability.
POSSIBLE_PERSON = 0.1
# Two boxes with this intersection over union are one.
SAME_BOX_OVERLAP = 0.6

# Calibration

# For described and for typed labels, the zero-shot logits at which review and flagging start.
ZERO_SHOT_ANCHORS = {"proposer": ((4.0, 5.5), (2.7, 5.0)), "verifier": ((3.7, 5.5), (3.0, 5.3))}
# A bare phrase is put to the VQA model from this lead over a typical description. The answer's logit counts by the
# weight, and review and flagging start at the anchors.
POSSIBLE_PHRASE, ANSWER_WEIGHT, PHRASE_ANCHORS = 7.5, 0.75, (12.25, 15.5)
# However easy its harmless examples were, a head must not raise what it calls harmless, nor flag all that it raises.
LEAST_REVIEW_LOGIT, LEAST_REVIEW_BAND = -0.5, 0.8
# The whole range of sensitivity, in logits of the score: review then starts between 0.12 and 0.88.
SENSITIVITY_LOGITS = 4.0
# An event lasts until its score is this far under the review threshold, so that noise does not split it.
SUSTAIN_LOGITS = 0.5

# Contexts

# A context holds for a scene, not a second, so its leads are averaged this far each way.
CONTEXT_REACH_S = 6
# It must lead harmless scenes by this and trail the label by no more: a brawl at a match stays a fight.
CONTEXT_LEAD = 1.5
# To raise a label by itself it must lead by the first; the second more reaches the top of the review band.
CONTEXT_RAISING_LEAD, CONTEXT_RAISING_SPAN = 3.0, 5.0

# Candidates

# A dip this short is a pause in one incident.
BRIDGED_GAP_S = 2
# A smaller rise to the peak is noise, and no sign that a sudden incident had not yet begun.
ONSET_LOGITS = 1.0
# The head finds incidents better than the descriptions do, but names them worse, so it counts less towards a name.
HEAD_FIT_WEIGHT = 0.5
# The fit that an incident must gain to change its label: much within a scene, little at a cut.
RELABEL_PRICE, RELABEL_PRICE_AT_CUT = 4.0, 0.7
# A label's fit loses this much for each unit of score that it lacks, since a name needs evidence of its own.
UNRAISED_PENALTY = 3.0
# A second label on the same seconds must be flagged, and fit within this of the first, for this long.
CLOSE_FIT, SECOND_LABEL_S = 0.3, 3

# Learned scenes

# A patch moves when this share of its pixels changed, and nothing is taken to move slower than this.
MOVING_CELL_SHARE, SLOWEST_SPEED = 0.45, 0.02
# A step is judged by its few strongest patches, so that one noisy patch is not an anomaly.
PEAK_CELLS = 4
# For each zone. It also learns, by this weight, from the zones beside it, whose perspective is the same.
PROTOTYPES, NEIGHBOUR_ZONE_WEIGHT = 48, 0.2
# Allowances above normal footage, for novelty and for prediction error, which has the longer tail.
SCENE_HEADROOM = (1.0, 1.6)
# Limits hold this share of the normal seconds: all but glitches.
NORMAL_SHARE = 0.998
# A band of the frame where little was seen gets at least this share of the fastest band's speed.
BORROWED_SPEED_SHARE = 0.75
# Without labels, learning starts from the calmest seconds. Each round's limits hold only the bulk of those chosen:
# from their extremes, they would creep up to the anomalies.
CALMEST_SHARE, BULK_SHARE, SELF_TRAINING_ROUNDS = 0.3, 0.75, 3
# A second is raised this many times beyond normal; the steepness flags it at 1.3 times that.
ANOMALY_RATIO, ANOMALY_STEEPNESS = 1.2, 5.3
# A region holds the patches within this reach of the strongest that have this share of its strength.
REGION_REACH_CELLS, REGION_STRENGTH = 5, 0.7
# Naming costs an encoding, so it starts just under the review threshold. Small figures rarely reach this certainty.
NAMED_FROM, SURE_OF_THING = 0.4, 0.6
# Half the side of the crop that is named, relative to the region's longer side.
THING_CROP_REACH = 0.65
# Patches belong to one mover while their velocities differ by less than this share.
SAME_VELOCITY = 0.5

# Explanations

# The seconds that claims are judged on. More would bring in the event's quiet edges.
STRONGEST_SECONDS = 6
# Sharpens the logits of competing sentences into shares.
CLAIM_SHARPNESS = 1.4
# The share that a sentence needs: a place, an action or a kind of place, and a detail, which is the easiest to fool.
SURE_OF_PLACE, SURE_OF_ACTION, SURE_OF_DETAIL = 0.8, 0.75, 0.9
# A specific action must also have this much of the general one's share.
SPECIFIC_ACTION_SHARE = 0.7
# A colour needs this share from the VQA model; or, where the encoder chooses it too, shares with this product.
SURE_OF_COLOUR, AGREED_COLOUR = 0.85, 0.2
# Under this mean chroma footage has no colour, and under this many pixels a figure has no clothes to tell.
LEAST_CHROMA, SMALLEST_FIGURE = 3, 40
# The label shows in the region unless it fits the whole frame better by this.
REGION_LEAD = 1.5
# A look-alike is a real rival reading unless the label fits better by this.
RIVAL_GAP = 1.5
# A harmless description is worth saying when it leads the tenth best by this.
STANDS_OUT = 2.5
# Shares of the VQA model's "yes". A model's claim is refuted only if it has under the last on every frame.
SURE_YES, POSSIBLE, REFUTED = 0.8, 0.45, 0.35
# Under this product of both models' shares, nobody is down and nothing is overturned.
NO_ENDING = 0.1
# The most that a sure captioner or LLM counts for, in logits.
MOST_RATING = 3.0

# Questions and search

# The VQA model's own answer is worth checking from this probability.
LIKELY_ANSWER = 0.3
# A request means a label at this cosine. It is high, since "fire engine" must not mean `fire`.
SAME_LABEL_COSINE = 0.8
# A picture matches where the query's logit, plus its lead over everyday descriptions, reaches this.
MATCHING_FIT = 11.5
# Added where a label that the query describes has scored. The scale spreads fits over the hits' scores.
LABEL_FIT, FIT_SCALE = 3, 6
# Only moments this near a video's best count, so that a hit is a moment and not the whole video.
HIT_SCORE_RANGE = 0.15
# Moments that are not sure follow the sure ones only while their scores are this near the best.
NEAR_SCORE_RANGE = 0.25
# The more of a query's words are spoken, the less it is by chance.
SCORE_PER_WORD, MOST_WORD_SCORE = 0.13, 0.97
# Pictures, and sounds, with a lower cosine are not alike.
ALIKE_PICTURE, ALIKE_SOUND = 0.82, 0.6
# A copy's frames have the first cosine, and a still's the second; its signature correlates by the third.
COPY_COSINE, STILL_COPY_COSINE, COPY_CORRELATION = 0.85, 0.96, 0.78
# A signature that varies less is a still's.
STILL_SIGNATURE_LEVEL = 0.15

# Streams

# The same label again within this time is the same incident.
QUIET_S = 5
# A clip starts this long before its alert's event, and is explained this long after, or this long after it ends.
LEAD_IN_S, EXPLAIN_AFTER_S, LEAD_OUT_S = 4, 6, 2
# An alert waits this long for its candidate to be verified.
VERIFY_DEADLINE_S = 3
# Speech is transcribed a few seconds late, so an event that ended this long ago can still be news.
STALE_S = 12
