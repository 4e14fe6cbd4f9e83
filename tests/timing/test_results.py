import pytest

from ladder.display import race as display
from ladder.timing import Race, Timing, format_seconds


def race_of(crowded=False, threads=2, **samples):
    timings = {name: Timing(tuple(times), cores=1.0) for name, times in samples.items()}
    return Race(timings, threads, crowded)


def test_a_timing_is_its_median_and_quartiles():
    timing = Timing((5.0, 1.0, 3.0, 2.0, 400.0), cores=1.0, bytes_moved=6 * 10**9)
    assert (timing.low, timing.median, timing.high) == (2, 3, 5)
    assert timing.gb_per_s == 2


def test_ratio_is_the_first_time_over_the_second():
    race = race_of(slow=[6, 6, 6], quick=[2, 2, 2])
    assert race.ratio("slow", "quick") == 3
    assert race.fastest == "quick"
    assert not race.noisy


def test_a_bar_is_met_missed_or_hidden_by_noise():
    race = race_of(mine=[1.2, 1.3, 1.4], bar=[1, 1, 1])
    assert race.within("mine", "bar", 1.5) is True
    assert race.within("mine", "bar", 1.1) is False
    assert race.within("mine", "bar", 1.35) is None


def test_the_range_discards_as_many_outliers_as_a_sign_test_allows():
    # Of 31 fair coins, 8 or fewer are heads with chance 0.005, and 9 or fewer with 0.015.
    race = race_of(a=range(1, 32), b=[1] * 31)
    assert race.ratio_range("a", "b") == (9, 23)


def test_drift_that_hits_both_alike_does_not_hide_the_verdict():
    race = race_of(mine=[2, 8, 20], bar=[1, 4, 10])
    assert race.noisy
    assert race.within("mine", "bar", 1.5) is False


def test_threads_without_free_cores_settle_nothing():
    times = {"mine": [1, 1, 1], "bar": [1, 1, 1]}
    assert race_of(crowded=True, **times).within("mine", "bar", 1.5) is None
    assert race_of(crowded=True, threads=1, **times).within("mine", "bar", 1.5) is True
    assert "fewer cores" in str(race_of(crowded=True, **times))


def test_simulated_time_never_passes_for_gpu_time():
    simulated = Timing((1e-6,) * 3, 1.0, "simulator", bytes_moved=100)
    race = Race({"cuda": simulated, "loop": Timing((1.0,) * 3, 1.0)}, threads=1)
    assert race.fastest == "loop"
    assert simulated.gb_per_s is None
    assert "not a GPU time" in str(race)
    assert "not a GPU time" in display.html(race)
    assert display.html(race).count("height:12px") == 1


def test_a_gpu_time_names_the_card():
    race = Race({"cuda": Timing((1e-6,) * 3, 1.0, "gpu")}, threads=1, gpu="Card 1")
    assert "on Card 1" in str(race)


def test_names_stay_text_and_plain_output_holds_no_figures():
    race = race_of(**{"<b>x</b>": [1, 2, 3], "y": [4, 5, 6]})
    assert "<b>" not in display.html(race)
    assert display.plain(race) == "[Race: <b>x</b>, y]"


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(4.2e-8, "42 ns"), (9.997e-7, "1 µs"), (0.01234, "12.3 ms"), (75.0, "75 s")],
)
def test_format_seconds(seconds, text):
    assert format_seconds(seconds) == text
