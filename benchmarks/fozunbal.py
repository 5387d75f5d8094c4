"""Fozunbal's experiments, the rules for the dimension, and the block canceller."""

from driver import program
from report import median_seconds, report, whole_process

from sysid_core.experiments import conference, echo, tradeoff
from sysid_core.parallel import last


def rules(layout: str) -> None:
    print(f"{layout}: χ/D², SNR, best d and misalignment; loss of each rule; bound over measured")
    losses = []
    for correlation in (0.64, 0.978, 0.9983):
        study = tradeoff.Study(conference.NearEnd(layout), correlation, trials=100)
        for snr in (0, 10, 20, 30):
            found = last(tradeoff.tradeoffs(study, snr))
            chosen = found.rules()
            d, best = chosen.pop("hindsight")
            losses.append(chosen["global-pca"][1] - best)
            slack = found.in_db(found.bound.total[: len(found.total)]) - found.in_db(found.total)
            print(
                f"  {found.bound.chi / found.bound.size**2:5.1f} {snr:3} {d:4} {best:6.1f}; ",
                *(f"{name} {level - best:5.1f}" for name, (_, level) in chosen.items()),
                f"; {slack[d]:5.1f} at the best d, {slack.min():5.1f} at least",
            )
    report(f"{layout}: the default rule's largest loss", max(losses), "dB", most=0.5)


if __name__ == "__main__":
    for name in ("eigenvalues", "dimension"):
        report(
            f"sysid experiment {name}",
            whole_process(program("sysid"), "experiment", name)[0],
            "s",
            most=10,
        )
    for layout in conference.LAYOUTS:
        rules(layout)
    call = echo.Call(conference.NearEnd(fs=16_000, taps=1024))
    speed = call.seconds / median_seconds(lambda: last(echo.echoes(call)), 3)
    report("three cancellers together, 2 × 1024 taps, 16 kHz: real time", speed, "×", least=5)
