"""The names of months, weekdays and seasons in the languages of western Europe."""

import unicodedata
from math import isnan, nan

_MONTHS = (
    "january januar janvier enero gennaio janeiro januari janner|february februar fevrier febrero febbraio "
    "fevereiro februari|march marz mrz mars marzo marco maart mrt|april avril abril aprile|may mai mayo mei "
    "maggio maio|june juni juin junio giugno junho|july juli juillet julio luglio julho|august aout agosto "
    "augustus|september septembre septiembre settembre setembro|october oktober octobre octubre ottobre "
    "outubro|november novembre noviembre novembro|december dezember decembre diciembre dicembre dezembro"
)
_WEEKDAYS = (
    "monday montag lundi lunes lunedi segunda-feira maandag|tuesday dienstag mardi martes martedi "
    "terca-feira dinsdag|wednesday mittwoch mercredi miercoles mercoledi quarta-feira woensdag|thursday "
    "donnerstag jeudi jueves giovedi quinta-feira donderdag|friday freitag vendredi viernes venerdi "
    "sexta-feira vrijdag|saturday samstag samedi sabado sabato zaterdag|sunday sonntag dimanche domingo "
    "domenica zondag"
)
_SEASONS = (
    "winter hiver invierno inverno|spring fruhling printemps primavera lente|summer sommer ete verano estate "
    "verao zomer|autumn fall herbst automne otono autunno outono herfst"
)
_ROMAN = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii"]


def month_number(name: str) -> float:
    """From a month's name, or its beginning; NaN if it is none."""
    return _place(name, _MONTHS, letters=3)


def places_in_cycle(names: list[str]) -> list[float]:
    """From 1, in the cycle that has the most of these names; NaN for the others.

    Examples
    --------
    >>> places_in_cycle(["Mar", "Jun"]), places_in_cycle(["Lun", "Mar", "?"])
    ([3, 6], [1, 2, nan])
    """
    readings = [list(map(month_number, names))]
    readings += [[_place(name, cycle, letters=2) for name in names] for cycle in (_WEEKDAYS, _SEASONS)]
    readings.append([_ROMAN.index(name.lower()) + 1 if name.lower() in _ROMAN else nan for name in names])
    return min(readings, key=lambda places: sum(map(isnan, places)))


def _place(name: str, cycle: str, *, letters: int) -> float:
    """A name may be cut to so many `letters`."""
    plain = unicodedata.normalize("NFKD", name.lower()).encode("ascii", "ignore").decode().rstrip(".")
    places = enumerate(cycle.split("|"), 1)
    return next((n for n, names in places if len(plain) >= letters and f" {plain}" in f" {names}"), nan)
