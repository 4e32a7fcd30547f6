"""Which cells of a column of text are one label, and which markers of a gap are labels there."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence

from ..._wording import Option, warn

_TOKEN = re.compile(r"[^\W_]+")
# Three letters with a vowel, but no genotype such as aabb.
_WORD = re.compile(r"(?!(?:(.)\1+)+$)(?=.*[aeiouy\x80-\U0010ffff])\D{3,}|no|ok|ja|s[iíì]|да")
_REGION = re.compile(r"[A-Z]{2}|EMEA|APAC|LATAM")
# These say "unknown" even in a file that has a null of its own.
_NEVER_LABELS = ("", "?", "#N/A")


def _spaced(label: str) -> str:
    return " ".join(label.split())


def folded(label: str) -> str:
    """What all spellings of a label have in common."""
    return _spaced(label).lower()


def are_one_label(spellings: Collection[str]) -> bool:
    """Whether texts with one `folded` form differ only in spaces, or in the case of a word.

    Case may carry the meaning of a code: Aa and aa, mPa and MPa.
    """
    if len(set(map(_spaced, spellings))) == 1:
        return True
    for tokens in map(set, zip(*map(_TOKEN.findall, spellings))):
        unusual = [t for t in tokens if t not in (t.lower(), t.upper(), t.capitalize())]
        if len(tokens) > 1 and len(unusual) < 2 and _WORD.fullmatch(min(tokens).lower()):
            return True
    return False


def commonest_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """For each rarer spelling of a label, the commonest. `counts` gives the cells of each text."""
    groups = defaultdict(list)
    for text in counts:
        groups[folded(text)].append(text)
    spellings: dict[str, str] = {}
    for group in groups.values():
        if len(group) > 1 and are_one_label(group):
            best, *others = sorted(group, key=lambda text: (-counts[text], text.isupper(), text))
            spellings |= dict.fromkeys(others, best)
    return spellings


def point_out_similar_labels(name: Hashable, labels: Collection[str]) -> None:
    """Warn of labels that may be one label typed in two ways, or may not."""
    seen: dict[str, str] = {}
    for label in sorted(labels):
        other = seen.setdefault(folded(unicodedata.normalize("NFKC", label)).rstrip("."), label)
        if other == label:
            continue
        in_case = other.lower() == label.lower()
        warn(
            f"Column {name!r} has labels that differ only {'in case' if in_case else 'slightly'}, "
            f"such as {other!r} and {label!r}. They are kept apart. If they mean the same, ",
            *(("use ", Option("ignore_case", True)) if in_case else ("correct the file",)),
            "; if not, ",
            Option("text", name),
            " ends this warning.",
        )
        return


def markers_as_labels(
    markers: Sequence[str], labels: Collection[Hashable], is_declared: bool
) -> list[str]:
    """Those of the usual `markers` of a gap that are labels, in a column with these `labels`.

    A file that declares a column to be text has another way to store a gap. In any other file, NA
    among codes such as ZA and BW is Namibia or North America.
    """
    if is_declared:
        return [marker for marker in markers if marker not in _NEVER_LABELS]
    if "NA" not in markers:
        return []
    n_regions = sum(isinstance(label, str) and bool(_REGION.fullmatch(label)) for label in labels)
    return ["NA"] if 2 * n_regions > len(labels) else []
