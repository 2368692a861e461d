package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.simulation.internal.Simulation;
import dev.watchkeeper.simulation.internal.Step;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Real controllers under what users do and what goes wrong. Nothing foreign or wanted is deleted or overwritten, no key
 * runs twice at once, and in the end all has converged and is quiet, or a finding says what is stuck.
 */
public final class ControllerSimulation implements Simulation<Action> {
    private final Turns turns = new Turns();

    @Override
    public List<Step<Action>> history(long seed) {
        return Simulation.randomHistory(
                seed,
                List.of(Action.CREATE, Action.CREATE, Action.EDIT, Action.DELETE),
                List.copyOf(EnumSet.range(Action.DELETE_IN_FOREGROUND, Action.OUTSIDE_DOWN)),
                6,
                25);
    }

    @Override
    public String setting(long seed) {
        return Feature.draw(seed).toString();
    }

    @Override
    public Optional<String> play(long seed, List<Step<Action>> steps) {
        List<String> violations = new ArrayList<>();
        int left = turns.run(
                () -> {
                    var history = new History(turns, seed);
                    history.play(steps);
                    history.referee().violation().ifPresent(violations::add);
                },
                failure -> violations.add("a thread died of " + failure + " at "
                        + List.of(failure.getStackTrace()).subList(0, 4)));
        return violations.stream()
                .findFirst()
                .or(() -> Optional.of(left + " threads outlive their managers").filter(unused -> left > 0));
    }

    /** How many pairs of features and actions the histories of these seeds hold, out of all that can occur together. */
    public String coverage(long firstSeed, int count) {
        int features = Feature.values().length;
        int all = features + Action.values().length;
        var met = new BitSet();
        for (long seed = firstSeed; seed < firstSeed + count; seed++) {
            int[] present = IntStream.concat(
                            Feature.draw(seed).stream().mapToInt(List.of(Feature.values())::indexOf),
                            history(seed).stream()
                                    .mapToInt(step ->
                                            features + List.of(Action.values()).indexOf(step.action()))
                                    .distinct()
                                    .sorted())
                    .toArray();
            for (int i = 0; i < present.length; i++) {
                for (int j = 0; j < i; j++) {
                    met.set(present[i] * all + present[j]);
                }
            }
        }
        int modes = Feature.MODES.size();
        return met.cardinality() + " of " + (all * (all - 1) / 2 - modes * (modes - 1) / 2)
                + " pairs of features and actions";
    }
}
