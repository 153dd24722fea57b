"""Public holidays in an event's weeks, and when an annual event comes next."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache

import numpy as np

_YEAR, _MOON = 365.2425, 29.530589  # days


@cache
def _holidays(country: str | None, year: int) -> dict[date, list[str]]:
    import holidays

    if country not in holidays.list_supported_countries():
        return {}
    days = holidays.country_holidays(str(country), years=year, language="en_US", observed=False)
    return {day: days.get_list(day) for day in days}


def holidays_in(country: str | None, weeks: Sequence[date]) -> list[str]:
    days = [week + timedelta(days=day) for week in weeks for day in range(7)]
    return list(dict.fromkeys(n for day in days for n in _holidays(country, day.year).get(day, [])))


def next_week(occurrences: Sequence[date], country: str | None, after: date) -> date:
    """The Monday of an annual event's first recurrence after `after`, from its past Mondays.

    A public holiday that fell in every one of them sets the date. Otherwise it keeps its date if
    it has so far, and follows the moon if it has not.
    """
    after = max(after, occurrences[-1] + timedelta(weeks=26))
    shared = set.intersection(*(set(holidays_in(country, [week])) for week in occurrences))
    for week in (after + timedelta(weeks=ahead) for ahead in range(1, 58 if shared else 0)):
        if shared & set(holidays_in(country, [week])):
            return week
    days = np.array([(week - occurrences[0]).days + 3 for week in occurrences], dtype=float)
    years = np.append(0, np.cumsum(np.round(np.diff(days) / _YEAR)))
    seasonal, lunar = days - years * _YEAR, days - years * 12 * _MOON
    moons = np.round((days - days[0]) / _MOON)
    phase = days - moons * _MOON
    day, year, moon = days[-1], years[-1], moons[-1]
    while day <= (after - occurrences[0]).days + 6:
        year, moon = year + 1, moon + 12
        if np.ptp(seasonal) <= 8 or np.ptp(phase) > 9:
            day = seasonal.mean() + year * _YEAR
            continue
        # A lunisolar calendar adds a month before the date drifts a month from its latest.
        only_lunar = np.ptp(lunar) <= 9 and np.ptp(seasonal) > _MOON
        if not only_lunar and phase.mean() + moon * _MOON - year * _YEAR < seasonal.max() - _MOON:
            moon += 1
        day = phase.mean() + moon * _MOON
    return occurrences[0] + timedelta(weeks=int(day // 7))
