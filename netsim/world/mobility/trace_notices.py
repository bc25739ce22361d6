"""The findings of recorded traffic as sentences."""

from collections import Counter
from collections.abc import Iterable, Mapping

from netsim.base.phrases import counted, listed
from netsim.world.mobility.findings import Finding

# By topic, in the order in which they are said.
_SENTENCES = {
    "untyped": "The trace gives no kind for {vehicles}, so netsim took {them} for {cars}",
    "unknown": "The type of {vehicles} is unknown ({labels}), so netsim gave {them} a car's size",
    "named": "The kind and size of {vehicles} were told from a name alone ({labels})",
    "long": "The kind of {vehicles} was told from length alone ({labels})",
    "resized": "The size of {vehicles} ({names}) is one that no vehicle has, "
    "so netsim used the usual size of the kind",
    "person": "The run leaves out {persons} ({names}); persons neither connect nor block",
    "object": "The run leaves out {objects} ({names}) of a kind that is no vehicle, such as a "
    "container or a cone",
    "unfaced": "The motion of {vehicles} ({names}) shows no heading, so netsim took that of the "
    "nearest moving traffic, or else the format's usual one",
    "speed": "Speeds and positions disagree for {vehicles} ({names}); netsim follows the "
    "positions, and reports the stated speeds to policies",
    "heading": "Headings and motion disagree by over 45° for {vehicles} ({names})",
}


def sentences(findings: Iterable[Finding], advice: Mapping[str, str]) -> list[str]:
    """One notice for each topic, ending with the source's `advice` on it."""
    topics: dict[str, list[Finding]] = {}
    for finding in sorted(findings):
        topics.setdefault(finding.topic, []).append(finding)
    said = []
    if hidden := topics.get("recording_hidden"):
        said.append(_on_recordings(topics["recording_played"], hidden))
    for topic, sentence in _SENTENCES.items():
        if found := topics.get(topic):
            counts = Counter(finding.label for finding in found).most_common()
            text = sentence.format(
                vehicles=counted(len(found), "vehicle"),
                persons=counted(len(found), "person"),
                objects=counted(len(found), "object"),
                them="them" if len(found) > 1 else "it",
                cars="cars" if len(found) > 1 else "a car",
                labels=listed([f"{count:,} {label}" for label, count in counts], 6),
                names=listed([f"'{finding.vehicle[:40]}'" for finding in found]),
            )
            said.append(f"{text}. {advice[topic]}." if topic in advice else f"{text}.")
    if uneven := topics.get("ground"):
        worst, rsus = max(uneven, key=lambda one: one.size_m), {one.label for one in uneven}
        others = f", and over 2 m near {counted(len(rsus) - 1, 'other')}" * (len(rsus) > 1)
        said.append(
            f"The trace's elevation (z) spans {worst.size_m:.1f} m near RSU {worst.label}{others}, "
            "but netsim's ground is flat: all vehicles drive on one level, "
            f"`rsus.{worst.label}.height_m` below the antenna."
        )
    return said


def _on_recordings(played: list[Finding], hidden: list[Finding]) -> str:
    first, others = (list(dict.fromkeys(one.label for one in some)) for some in (played, hidden))
    return (
        f"{len({*first, *others}):,} recordings in the trace share a clock. Where they overlap, "
        f"netsim plays {listed(first)} and leaves out {listed(others)}. "
        f"Choose one as in `mobility.recording: {others[0]}`, or `all` to play them together."
    )
