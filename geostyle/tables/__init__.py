"""Every table: those of `geostyle.duckdb`, listed here, and those that stay in the store."""

from geostyle.tables import catalog, events, forecasts, inputs, insights, people, trends, vision
from geostyle.tables.schema import Table

PUBLIC: tuple[Table, ...] = (
    inputs.CITIES,
    people.PEOPLE,
    people.PERSON_ATTRIBUTES,
    people.PERSON_STYLES,
    people.PERSON_PHRASES,
    people.SCORED_VALUES,
    people.STYLES,
    vision.EXEMPLARS,
    vision.DETECTIONS,
    vision.ATTRIBUTE_QUALITY,
    vision.ATTRIBUTE_CONFUSION,
    trends.TRENDS,
    trends.FITS,
    forecasts.FORECASTS,
    forecasts.FORECAST_HISTORY,
    forecasts.BACKTESTS,
    forecasts.BACKTEST_ERRORS,
    forecasts.TABLE_2,
    insights.REGION_TRENDS,
    insights.REGION_FITS,
    insights.MOVERS,
    insights.SEASONS,
    insights.PHASE_DIFFERENCES,
    events.EVENTS,
    events.EVENT_TRENDS,
    events.EVENT_PHOTOS,
    catalog.PRODUCTS,
    catalog.ITEM_TOPICS,
    catalog.TOPICS,
    catalog.SIMILAR_ITEMS,
    catalog.TOPIC_EVALUATION,
    catalog.PAIR_DISTANCES,
    catalog.PRODUCT_MATCHES,
    inputs.REJECTED,
)

BEHIND_VIEWS: tuple[Table, ...] = (people.EMBEDDED, people.SCORES, people.SCORED_VALUES)
