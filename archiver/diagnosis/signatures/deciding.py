"""Picks the error that ended a process, among those that it did not survive. Most of them follow from the first."""

from collections.abc import Sequence
from dataclasses import replace

from archiver.diagnosis.causes import TELLING, Cause
from archiver.diagnosis.formats.errors import Weight
from archiver.diagnosis.formats.lines import UNNAMED
from archiver.diagnosis.signatures.signs import Sign
from archiver.diagnosis.signatures.survival import QUIET
from archiver.diagnosis.signatures.table import OF_PEERS, OWN, About
from archiver.times import MINUTE

_RETRYING = 3 * MINUTE  # a client that cannot reach its peer says so again within this time


def deciding(standing: Sequence[Sign]) -> Sign | None:
    chosen = _first_grave(standing)
    fault = next((each for each in standing if each.cause is Cause.HARDWARE and each.about is About.NODE), None)
    if chosen and fault and chosen.cause is Cause.EXCEPTION and "cuda" in chosen.words.lower():
        # A script may ask nvidia-smi or the kernel's log what is wrong only once the program has failed.
        return replace(chosen, meaning=fault.meaning, detail=(fault.line, *chosen.detail))
    return chosen and _explained(chosen, [each for each in standing if each.line.number < chosen.line.number])


def _first_grave(standing: Sequence[Sign]) -> Sign | None:
    weighty = [
        sign
        for sign in standing
        if sign.about is not About.ASIDE and (sign.weight >= Weight.CAUGHT or sign.about in OF_PEERS)
    ]
    aside = next((sign for sign in standing if sign.about is About.ASIDE), None)
    if not weighty:
        telling = (sign for sign in standing if sign.cause in TELLING and sign.about not in (About.ASIDE, About.SERVER))
        return next(telling, None) or aside or next(reversed(standing), None)
    first = weighty[0]
    if first.about in (About.STOP, About.SERVER):
        return aside if aside and aside.line.number < first.line.number else first
    if first.about in OF_PEERS:
        return _among_complaints(first, weighty)
    if first.weight is Weight.CAUGHT and first.cause not in TELLING:
        fatal = next((sign for sign in weighty if sign.weight is Weight.FATAL and sign.about in OWN), None)
        if fatal and fatal.words != first.words:
            return replace(fatal, detail=(*fatal.detail, first.line), began=first.began)
        return fatal or first
    return first


def _among_complaints(first: Sign, weighty: Sequence[Sign]) -> Sign:
    """Ranks that share a log race to print. And a warning about a peer gives way to what ended the process."""
    fatal = [sign for sign in weighty if sign.weight is Weight.FATAL and sign.about is not About.CHILD]
    own = (sign for sign in fatal if sign.about in OWN)
    if rival := next((sign for sign in own if sign.writer and sign.writer != first.writer), None):
        return rival
    if first.weight >= Weight.CAUGHT:
        return first
    if fatal and fatal[0].about in OWN and fatal[0].cause in TELLING:
        return fatal[0]
    late = next((sign for sign in fatal if sign.about in OF_PEERS or sign.began - first.began > QUIET), None)
    if late is None or late.about not in OF_PEERS:
        return late or first
    return late if late.named or not first.named else replace(first, weight=late.weight)


def _explained(sign: Sign, before: Sequence[Sign]) -> Sign:
    """A library often warns of what is wrong, and then raises an error that does not say."""
    if sign.about is About.STOP or (sign.cause in TELLING and sign.about not in OF_PEERS):
        return sign
    own = [each for each in before if each.about in (*OWN, About.CHILD)]
    if telling := next((each for each in own if each.cause in TELLING and each.weight > Weight.HINT), None):
        if sign.about in OF_PEERS and sign.began - telling.began > QUIET:
            return sign
        process = sign.process if telling.process == UNNAMED else telling.process
        return replace(telling, weight=sign.weight, process=process, detail=(*telling.detail[:2], sign.line))
    if sign.about in OF_PEERS:
        recent = (each for each in reversed(before) if sign.began - each.began <= _RETRYING)
        cut_off = next((each for each in recent if each.about in OF_PEERS and each.cause is Cause.NETWORK), None)
        if cut_off is None or sign.cause is Cause.NETWORK:
            return sign
        return replace(sign, meaning=replace(sign.meaning, cause=Cause.NETWORK), detail=(cut_off.line, *sign.detail))
    return replace(sign, detail=tuple(dict.fromkeys([*sign.detail, *(each.line for each in own[:1] + own[-1:])])))
