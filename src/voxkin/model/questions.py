"""The two questions that need no setting up: is this the same speaker, and who spoke when?"""

from collections.abc import Iterable

from voxkin.arguments import explained
from voxkin.audio.reading import MAX_SECONDS
from voxkin.audio.signal import Source
from voxkin.files import PathLike
from voxkin.model.decision import Decision
from voxkin.model.diarization import Diarization, count_people
from voxkin.model.model import Model, as_model
from voxkin.model.voices import Person, Reading, find_turns


@explained
def compare(
    enrollment: Source | Iterable[Source],
    test: Source,
    *,
    model: Model | PathLike | None = None,
    channel: int | None = None,
    people: tuple[Person, Person] = (None, None),
    without: Source | None = None,
    false_accept_rate: float | None = None,
) -> Decision:
    """Decide whether two recordings are of one speaker.

    Parameters
    ----------
    enrollment, test : path, Recording, bytes, binary file or (samples, rate)
        The known recording, or a list of them, and the questioned one. Known recordings that sound
        like two people make the answer inconclusive, unless their person is "all".
    model : Model or path, optional
        By default, the built-in model.
    channel : int, optional
        The channel to take from files that have several, counted from 0.
    people : pair of int, "all" or None
        The person to take from each side, as `diarize` numbers them. "all" takes the whole as one
        voice. Otherwise a side with several people gets an answer only if it holds for each.
    without : path, Recording, bytes, binary file or (samples, rate), optional
        A recording of someone to leave out, such as an agent, from a side with no person chosen.
    false_accept_rate : float, optional
        The largest share of impostors to accept. By default it is the model's own, 0.01.

    Returns
    -------
    Decision
        Too little speech makes it inconclusive, and is no error.

    Raises
    ------
    VoxkinError
        If a recording or the model cannot be read.

    Examples
    --------
    >>> voxkin.compare(f"{clips}-john-1.ogg", f"{clips}-john-2.ogg").decision
    'accept'
    """
    return as_model(model).compare(
        enrollment,
        test,
        channel=channel,
        people=people,
        without=without,
        false_accept_rate=false_accept_rate,
    )


@explained
def diarize(
    source: Source,
    *,
    speakers: int | None = None,
    channel: int | None = None,
    max_seconds: float = MAX_SECONDS,
) -> Diarization:
    """Find who spoke when. Where people talk at once, only one of them is given.

    Parameters
    ----------
    source : path, Recording, bytes, binary file or (samples, rate)
        The recording.
    speakers : int, optional
        How many people there are. By default that is found too, up to 20.
    channel : int, optional
        The channel to take from a file that has several, counted from 0.
    max_seconds : float
        A longer recording is refused.

    Returns
    -------
    Diarization
        It has fewer people than were asked for if there is too little speech for them.

    Raises
    ------
    VoxkinError
        If the recording cannot be read.

    Examples
    --------
    >>> parts = [soundfile.read(f"{clips}-{who}-1.ogg")[0].tolist() for who in ("john", "cori")]
    >>> found = voxkin.diarize((parts[0] + parts[1], 16000))
    >>> found.people, found.turns[0].person, found.turns[-1].person
    (2, 1, 2)
    """
    reading = Reading(channel=channel, max_seconds=max_seconds)
    turns = find_turns(Model.load(), source, reading, speakers)
    return Diarization(turns, count_people(turns))
