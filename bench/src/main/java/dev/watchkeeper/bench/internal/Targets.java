package dev.watchkeeper.bench.internal;

import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;

/** Targets that set Watchkeeper against the best of some rivals. One whose rivals did not run is left out. */
record Targets(Report report, Peers peers) {
    void share(String name, ToDoubleFunction<String> cost, List<String> rivals, double target) {
        share(name, Peers.OURS, cost, rivals, target);
    }

    void share(String name, String ours, ToDoubleFunction<String> cost, List<String> rivals, double target) {
        if (peers.has(ours)) {
            of(rivals, cost).min().ifPresent(best -> report.atMost(name, cost.applyAsDouble(ours) / best, target));
        }
    }

    void multiple(String name, ToDoubleFunction<String> rate, List<String> rivals, double target) {
        of(rivals, rate).max().ifPresent(best -> report.atLeast(name, rate.applyAsDouble(Peers.OURS) / best, target));
    }

    private DoubleStream of(List<String> rivals, ToDoubleFunction<String> figure) {
        return rivals.stream().filter(peers::has).mapToDouble(figure);
    }
}
