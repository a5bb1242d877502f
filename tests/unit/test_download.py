"""Real yfinance against a stand-in for Yahoo, with the pauses noted and not waited out."""

import csv
import json
import math
import threading
from dataclasses import replace
from datetime import date, timedelta
from types import SimpleNamespace

import pytest
import yfinance

from batchyard import BatchyardError, InputError
from batchyard.market.download import price_store, rounds, run
from batchyard.market.download.pacing import Pace, Pauses
from batchyard.market.download.report import Status
from batchyard.market.download.run import download_prices
from batchyard.market.download.settings import DownloadSettings, date_range, today
from batchyard.market.download.yahoo_session import RateLimitedError
from batchyard.market.prices.reading import stored_prices
from batchyard.market.prices.stored import object_name, ticker_in
from batchyard_jobs.store import Store
from support.commands import files_in
from support.yahoo import (
    ADJUSTMENT_FACTOR,
    DELISTED,
    DROPPED,
    OUTAGE_PAGE,
    RATE_LIMIT,
    SERVER_ERROR,
    SERVER_ERROR_IN_JSON,
    FakeYahoo,
    Reply,
    chart,
    close_of,
    error_reply,
)

START, END = date(2022, 3, 7), date(2022, 3, 18)
DAYS = [START + timedelta(n) for n in (0, 1, 2, 3, 4, 7, 8, 9, 10)]
MANY = [f"T{number}" for number in range(100)]
OUTAGES = {
    "500": (SERVER_ERROR, "HTTP 500"),
    "500 in JSON": (SERVER_ERROR_IN_JSON, "HTTP 500"),
    "outage page": (OUTAGE_PAGE, "outage page"),
    "a proxy's 404": (Reply(404, "<html>Not found</html>"), "HTTP 404"),
    "403": (Reply(403, "Forbidden"), "HTTP 403"),
    "no body": (Reply(200, ""), "something other than prices"),
    "no result": (Reply(200, '{"chart": {"result": []}}'), "something other than prices"),
    "dropped": (DROPPED, "the connection to Yahoo failed"),
    "cut off": (replace(chart("AAA", DAYS), share_sent=0.5), "the connection to Yahoo failed"),
}


@pytest.fixture
def yahoo(monkeypatch, tmp_path_factory):
    with FakeYahoo() as yahoo:
        for name, value in yahoo.environment(tmp_path_factory.getbasetemp() / "cache").items():
            monkeypatch.setenv(name, value)
        yield yahoo


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(rounds, "time", SimpleNamespace(sleep=taken.append))
    return taken


@pytest.fixture
def fetch(yahoo, pauses, tmp_path):
    def fetch(*tickers, store=None, **settings):
        chosen = DownloadSettings(**{"start": START, "end": END, "workers": 8} | settings)
        return download_prices(tickers, store or Store(tmp_path), chosen)

    return fetch


def statuses(report):
    return [outcome.status for outcome in report.outcomes]


def name_of(ticker):
    return f"{ticker}_{START}_{END}.csv"


def test_adjusted_closes_are_stored_with_their_currency_and_adjustment(fetch, tmp_path):
    report = fetch("AAPL", "bp.l", "7203.T", "aapl")
    report.require_complete()
    assert [(o.ticker, o.status, o.currency, o.reason) for o in report.outcomes] == [
        ("AAPL", "stored", "USD", "9 trading days"),
        ("BP.L", "stored", "GBp", "9 trading days"),
        ("7203.T", "stored", "JPY", "9 trading days"),
    ]
    assert report.warnings == []
    assert json.loads((tmp_path / f"BP.L_{START}_{END}.about.json").read_text()) == {
        "format_version": 1,
        "ticker": "BP.L",
        "currency": "GBp",
        "adjustment": "splits and dividends",
        "source": "Yahoo Finance",
        "stored_on": str(today()),
    }
    prices = stored_prices(Store(tmp_path))
    for outcome in report.outcomes:
        days, closes = prices[outcome.ticker].days, prices[outcome.ticker].adjusted
        expected = [close_of(outcome.ticker, day) * ADJUSTMENT_FACTOR for day in DAYS]
        assert (days.tolist(), closes.tolist()) == (DAYS, pytest.approx(expected))
        assert prices[outcome.ticker].currency == outcome.currency


def test_a_close_that_is_no_price_is_not_stored(fetch, yahoo, tmp_path):
    yahoo.fail(chart("AAPL", DAYS, closes=[-3.5, math.inf, *[10.0] * (len(DAYS) - 2)]), "AAPL")
    fetch("AAPL").require_complete()
    assert stored_prices(Store(tmp_path))["AAPL"].days.tolist() == DAYS[2:]


def test_odd_tickers_stay_text(fetch, yahoo, tmp_path):
    odd = ["0700.HK", "000001", "1E5", "NA", "NULL", "TRUE", "MAR1", "^GSPC", "M&M.NS", "JPY=X"]
    assert set(statuses(fetch(*odd))) == {"stored"}
    assert set(yahoo.asked) == set(stored_prices(Store(tmp_path))) == set(odd)
    for ticker in odd:
        with (tmp_path / name_of(ticker)).open() as file:
            rows = list(csv.DictReader(file))
        assert [row["Date"] for row in rows] == list(map(str, DAYS))
        assert float(rows[0]["Close"]) == pytest.approx(close_of(ticker, START) * ADJUSTMENT_FACTOR)


@pytest.mark.parametrize("ticker", ["../UP", "A/B", ".HIDDEN", "~$A", "A%2FB", "A B", "C:\\X"])
def test_any_ticker_makes_one_plain_name(ticker):
    name = object_name(ticker, START, END)
    assert ticker_in(name) == ticker
    assert not set(name) & set("/\\: ")
    assert name[0] not in ".~"


def test_what_is_not_a_symbol_fails_without_a_request(fetch, yahoo):
    report = fetch("../AAA", "=1+1", "A?B", "US0378331005", "AAA")
    assert statuses(report) == ["failed"] * 4 + ["stored"]
    assert "an ISIN" in report.outcomes[3].reason
    assert set(yahoo.asked) == {"AAA"}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (DELISTED, "delisted or misspelt"),
        (chart("GONE", []), "no prices in this range"),
        (chart("GONE", DAYS, closes=[None] * len(DAYS)), "no prices in this range"),
        (chart("GONE", [END]), "no prices in this range"),
        (error_reply(400, "Bad Request", "Data doesn't exist"), "in this range: Data doesn't"),
    ],
    ids=["delisted", "no bars", "null bars", "a bar after the end", "not yet listed"],
)
def test_an_empty_reply_is_neither_stored_nor_retried(
    fetch, yahoo, pauses, tmp_path, reply, reason
):
    yahoo.fail(reply, "GONE")
    report = fetch("GONE", "AAA")
    gone = report.outcomes[0]
    assert (statuses(report), gone.retryable, pauses) == (["failed", "stored"], False, [])
    assert reason in gone.reason
    assert not list(tmp_path.glob("*GONE*"))
    with pytest.raises(BatchyardError, match="1 of 2 failed") as raised:
        report.require_complete()
    assert "Check the symbols" in raised.value.hint


@pytest.mark.parametrize(("reply", "reason"), OUTAGES.values(), ids=OUTAGES)
def test_an_outage_is_retried_and_is_not_called_a_delisting(
    fetch, yahoo, pauses, tmp_path, reply, reason
):
    yahoo.fail(reply, "AAA")
    [outcome] = fetch("AAA").outcomes
    assert (outcome.status, outcome.retryable, pauses) == ("failed", True, [1, 3, 9])
    assert reason in outcome.reason
    assert "delisted" not in outcome.reason
    assert files_in(tmp_path) == {}

    yahoo.recover()
    yahoo.fail(reply, "AAA", times=2)
    assert statuses(fetch("AAA")) == ["stored"]


def test_a_reply_that_yfinance_cannot_read_is_asked_for_again(fetch, yahoo, pauses):
    fetch("AAA")
    whole = chart("AAA", DAYS)
    yahoo.fail(replace(whole, body=whole.body.replace("instrumentType", "x")), "AAA", times=1)
    assert (statuses(fetch("AAA", refresh=True)), pauses) == (["stored"], [1])


def test_in_a_full_outage_it_gives_up_before_it_has_tried_every_ticker(fetch, yahoo):
    yahoo.trouble = lambda ticker: SERVER_ERROR
    yahoo.cookie_trouble = SERVER_ERROR
    report = fetch(*MANY)
    assert report.having(Status.FAILED) == report.outcomes
    assert report.outcomes[-1].reason == "not tried, as Yahoo answered with HTTP 500"
    assert len(yahoo.asked) < len(MANY)
    with pytest.raises(BatchyardError, match="100 of 100 failed") as raised:
        report.require_complete()
    assert "goes on where it stopped" in raised.value.hint


def test_broken_tickers_do_not_hold_up_the_others(fetch, yahoo):
    yahoo.fail(SERVER_ERROR, *MANY[:20])
    assert statuses(fetch(*MANY[:24])) == ["failed"] * 20 + ["stored"] * 4


def test_a_rate_limit_stops_all_workers_until_it_lifts(fetch, yahoo, pauses):
    yahoo.trouble = lambda ticker: RATE_LIMIT if len(pauses) < 3 else None
    tried = []
    rounds.time.sleep = lambda s: (pauses.append(s), tried.append(len(set(yahoo.asked))))
    assert set(statuses(fetch(*MANY[:16]))) == {"stored"}
    assert pauses == [2, 4, 8]
    # Half as many workers after each pause.
    assert tried == [8, 8 + 4, 8 + 4 + 2]


@pytest.mark.parametrize(
    ("retry_after", "expected", "reason"),
    [
        (None, [2, 4, 8, 16, 32, 60, 60], "(HTTP 429)"),
        (20, [20, 20, 20, 20, 32, 60, 60], "a wait of 20 s"),
        (3600, [], "a wait of 3,600 s"),
    ],
)
def test_a_lasting_rate_limit_is_named(fetch, yahoo, pauses, retry_after, expected, reason):
    yahoo.fail(replace(RATE_LIMIT, retry_after=retry_after), "AAA")
    [outcome] = fetch("AAA").outcomes
    assert (outcome.status, outcome.retryable, pauses) == ("failed", True, expected)
    assert outcome.reason.endswith(reason)


def test_workers_come_back_after_a_rate_limit():
    pace = Pace(8, Pauses())
    pace.failed(RateLimitedError())
    pace.next_pause()
    workers = []
    for _ in range(200):
        workers.append(pace.workers)
        pace.answered()
    assert workers[::20] == [4, 5, 6, 7, 8, 8, 8, 8, 8, 8]


def test_the_workers_ask_at_the_same_time(fetch, yahoo):
    all_have_asked = threading.Barrier(8, timeout=60)

    def wait_for_the_others(ticker):
        if yahoo.asked.count(ticker) == 1:
            all_have_asked.wait()

    yahoo.trouble = wait_for_the_others
    assert set(statuses(fetch(*MANY[:8]))) == {"stored"}
    assert not all_have_asked.broken


@pytest.mark.parametrize("reply", [RATE_LIMIT, SERVER_ERROR, DROPPED], ids=["429", "500", "drop"])
def test_prices_need_no_cookie(fetch, yahoo, pauses, reply):
    yahoo.cookie_trouble = reply
    assert (statuses(fetch("AAA", "BBB")), pauses) == (["stored"] * 2, [])


def test_a_second_run_asks_only_for_what_is_missing(fetch, yahoo):
    fetch("AAA", "BP.L")
    yahoo.asked.clear()
    report = fetch("AAA", "BP.L", "CCC")
    assert [(o.status, o.reason, o.currency) for o in report.outcomes[1:]] == [
        ("skipped", "already stored", "GBp"),
        ("stored", "9 trading days", "USD"),
    ]
    assert set(yahoo.asked) == {"CCC"}


def test_a_refresh_that_fails_keeps_the_old_prices(fetch, yahoo, tmp_path):
    fetch("AAA", "BBB")
    before = files_in(tmp_path)
    yahoo.fail(chart("AAA", []), "AAA")
    yahoo.fail(SERVER_ERROR, "BBB")
    report = fetch("AAA", "BBB", refresh=True)
    assert (statuses(report), files_in(tmp_path)) == (["failed"] * 2, before)
    with pytest.raises(BatchyardError) as raised:
        report.require_complete()
    assert "only those that failed" in raised.value.hint


def test_a_range_that_has_not_ended_is_downloaded_again_on_a_later_day(fetch, yahoo, monkeypatch):
    def on(day):
        for module in (run, price_store):
            monkeypatch.setattr(module, "today", lambda: day)
        yahoo.last_day = day
        return fetch("AAA")

    report = on(DAYS[2])
    assert report.outcomes[0].reason == "3 trading days"
    assert "still to come" in report.warnings[0]
    assert statuses(on(DAYS[2])) == ["skipped"]
    assert on(END + timedelta(1)).outcomes[0].reason == "9 trading days"
    assert statuses(on(END + timedelta(2))) == ["skipped"]


def test_another_range_of_the_same_ticker_is_warned_of(fetch):
    fetch("AAA", "BBB")
    [warning] = fetch("AAA", "CCC", end=END + timedelta(7)).warnings
    assert f"the same tickers: {name_of('AAA')}. " in warning


def test_files_that_batchyard_did_not_write_are_kept_unless_they_are_empty(fetch, tmp_path):
    own = "Date,Close\n2022-03-07,5\n"
    (tmp_path / name_of("OWN")).write_text(own)
    (tmp_path / name_of("EMPTY")).write_text("Date,Close\n")
    (tmp_path / name_of("NEWER")).write_text(own)
    (tmp_path / f"NEWER_{START}_{END}.about.json").write_text('{"format_version": 2}')
    report = fetch("OWN", "EMPTY", "NEWER")
    assert statuses(report) == ["skipped", "stored", "failed"]
    assert "another source" in report.outcomes[0].reason
    assert "has format 2" in report.outcomes[2].reason
    assert {(tmp_path / name_of(ticker)).read_text() for ticker in ("OWN", "NEWER")} == {own}
    assert statuses(fetch("OWN", refresh=True)) == ["stored"]


def test_a_store_that_fails_ends_the_run_and_the_next_run_mends_it(fetch, yahoo, tmp_path):
    (tmp_path / name_of("BBB")).mkdir()
    report = fetch("AAA", "BBB", "CCC", workers=1)
    assert statuses(report) == ["stored", "failed", "failed"]
    assert "Cannot write" in report.outcomes[1].reason
    assert report.outcomes[2].reason == "not tried, as the store failed"
    (tmp_path / name_of("BBB")).rmdir()
    assert statuses(fetch("AAA", "BBB", "CCC")) == ["skipped", "stored", "stored"]


def test_a_notebook_gets_its_yfinance_settings_back(fetch):
    fetch("AAA")
    assert yfinance.config.debug.hide_exceptions is True


def test_the_default_range_is_2022():
    assert date_range("2022-01-01", None, None) == (date(2022, 1, 1), date(2023, 1, 1))
    assert date_range("2022-01-01", "today", None)[1] == today()


@pytest.mark.parametrize(
    ("start", "end", "days", "problem"),
    [
        ("01/02/2022", None, None, "--start '01/02/2022' is not a date"),
        ("2022-02-30", None, None, "is not a date"),
        ("2190-01-01", None, None, "--start 2190-01-01 is out of range"),
        ("2022-01-01", None, 0, "`days=0` is out of range"),
        ("2022-01-01", None, 10**12, "is out of range"),
        ("2022-01-01", "2022-01-01", None, "--end 2022-01-01 is out of range"),
        ("2022-01-01", "2022-02-01", 5, "both say when to stop"),
    ],
)
def test_a_bad_range_is_refused(start, end, days, problem):
    def settings():
        first, last = date_range(start, end, days)
        return DownloadSettings(start=first, end=last)

    with pytest.raises(InputError, match=problem):
        settings()
