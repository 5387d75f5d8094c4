"""What the page "Your measurements" asks, offers to try, and says in each card's "?" box."""

from sysid_dashboard.widgets.opening import Try

QUESTION = "What does your room do to a sound, and do earlier measurements help to find out?"
TRIES = (
    Try(
        "Trained",
        "A simulated room, with Auto trained on it. Note the error above the Estimate.",
        {"example": True},
    ),
    Try(
        "Untrained",
        "The same recording with Kernel, which uses no training: the error is larger.",
        {"example": True, "method": "kernel"},
    ),
    Try(
        "Cancel an echo",
        "The simulated recording as a call. Listen: the echo goes, and the noise stays.",
        {"example": True, "cancel": True},
    ),
)
HELP = {
    "Estimate": "The response is what the microphone would hear of one sharp click: first the "
    "direct sound, then the echoes.\n\nThe error is predicted from the recording itself, as a "
    "share of the sound's energy: −30 dB is 0.1%. Trust in the model runs from 0, where training "
    "was of no use, to 1.",
    "Frequency response": "How strongly each pitch reaches the microphone, averaged over 1/12 "
    "octave. It includes the loudspeaker and the microphone, and a small loudspeaker has no bass.",
    "Responses": "Each row is one training response, with time running to the right. Stripes that "
    "line up from row to row are what training can learn.",
    "Does training help?": "One position or take is left out of training, and then estimated from "
    "a simulated noisy recording of it. Lower is better, and 10 dB is a factor of ten.\n\nSNR is "
    "the sound's level over the noise's, and MSE is the estimate's mean squared error. Auto and "
    "the PCA methods are trained. Kernel, Least squares and NLMS are not.",
    "What movement does": "Each line is the energy of a take's difference from the first take, "
    "octave by octave. −10 dB is a tenth, and unrelated responses give +3 dB.\n\nShort waves "
    "change first: a wave of 4000 Hz is 9 cm long, and one of 125 Hz nearly 3 m. Noise counts as "
    "change too, so measure twice without moving to see its share.",
    "Decay": "The energy that is still to come, at each moment after a click. A steeper line is a "
    "drier room.\n\nT60 is the time for a fall of 60 dB, extended from the slope between −5 and "
    "−35 dB. A living room has about 0.5 s, and a church several seconds.",
    "Listen": "The first player is the recording. The second is what was played, sent through the "
    "estimate. The third is the estimate itself.",
    "Positions": "Each dot is where a training response was measured. The ring is where the "
    "recording seems to come from, judged from its sound alone.",
    "Cumulative eigenvalues": "The training responses are split into patterns (principal "
    "components), strongest first. The sooner the curve reaches 100%, the fewer numbers describe "
    "a response.\n\nQ is the share held by the first d patterns, ρ is d over the response's "
    "length, and an eigenvalue is one pattern's energy.",
    "Echo removed": "The microphone's level over the output's, in each quarter second. Higher is "
    "better. Near-end speech and noise are kept, so the curve falls where they dominate.",
    "Listen to the call": "The microphone before and after the loudspeaker's echo is taken out.",
}
