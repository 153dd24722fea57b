"""26-week forecasts of real panels, beside MSTL and Chronos-2, from origins 26, 52 and 78."""

import numpy as np
import polars as pl

from benchmarks.harness import data, show, timed
from geostyle.core.series import Panel
from geostyle.forecasts.backtests import ORIGINS, backtest, summary
from geostyle.forecasts.driver import FORECASTERS, TABLE_2, forecast_band
from geostyle.forecasts.history import HORIZON, History, filled


def history_of(name):
    table = pl.read_csv(data(name), try_parse_dates=True)
    if "k" in table.columns:
        table = table.filter(pl.col("n") > 0).with_columns(share=pl.col("k") / pl.col("n"))
    return History.from_panel(
        Panel.from_trends(table.with_columns(n=table.get_column("n", default=None)))
    )


def ours(history):
    return vars(forecast_band(history)).values()


def mstl(history):
    from statsforecast.models import MSTL

    series = (row[-weeks:] for row, weeks in zip(filled(history.share), history.weeks, strict=True))
    made = [MSTL(season_length=52).forecast(y, HORIZON, level=[90]) for y in series]
    return (np.array([each[key] for each in made]) for key in ("mean", "lo-90", "hi-90"))


def chronos_2():
    import torch
    from chronos import BaseChronosPipeline

    pipeline = BaseChronosPipeline.from_pretrained("amazon/chronos-2")

    def forecast(history):
        series = list(torch.tensor(history.share, dtype=torch.float32))
        levels = {"prediction_length": HORIZON, "quantile_levels": [0.5, 0.05, 0.95]}
        return torch.cat(pipeline.predict_quantiles(series, **levels)[0]).permute(2, 0, 1).numpy()

    return forecast


def scores(history, forecast):
    errors, naive, inside, seconds = [], [], [], 0
    for back in ORIGINS:
        rows, past = history.until(history.last.max() - back)
        truth = history.after(rows, past.last)
        (share, low, high), took = timed(lambda past: list(forecast(past)), past)
        seen = ~np.isnan(truth)
        errors.append(abs(share - truth)[seen].mean())
        naive.append(abs(FORECASTERS["seasonal_naive"](past).share - truth)[seen].mean())
        inside.append(((low <= truth) & (truth <= high))[seen].mean())
        seconds += took / len(rows) * 100 / len(ORIGINS)
    return {
        "MAE / seasonal naive": sum(errors) / sum(naive),
        "coverage": np.mean(inside),
        "s / 100 series": seconds,
    }


def main(peers=True):
    panels = {name: history_of(f"panels/{name}.csv") for name in ("hermes", "google-trends", "flu")}
    models = {"GeoStyle default": ours} | (
        {"MSTL": mstl, "Chronos-2": chronos_2()} if peers else {}
    )
    for forecast in models.values():  # imports, compiling and loading are not timed, for any
        list(forecast(panels["hermes"][np.arange(20)]))
    rows = [
        {"panel": p, "model": m, **scores(h, f)}
        for p, h in panels.items()
        for m, f in models.items()
    ]
    show("Forecasts, 26 weeks ahead", rows)

    names = ["default", *TABLE_2]
    flu = summary(backtest(panels["flu"], names, intervals=False)).filter(horizon=26)
    counts = history_of("geostyle/counts.csv")
    counts = summary(backtest(counts, names, [4], intervals=False)).filter(horizon=4)
    table = flu.select("model", flu="mae").join(counts.select("model", counts="mae"), on="model")
    show(
        "MAE of Table 2's rows: flu over 26 weeks, the GeoStyle counts' last 4",
        table.sort("counts"),
    )


if __name__ == "__main__":
    main()
