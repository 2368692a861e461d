package dev.watchkeeper.simulation.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.Collectors;

/** A model with invariants, and the search for a history that breaks one. */
public interface Simulation<A extends Enum<A>> {
    /** The history of a seed. */
    List<Step<A>> history(long seed);

    /** What else the seed decides, in words. */
    String setting(long seed);

    /** Plays any history under a seed, and returns the first invariant that it breaks. */
    Optional<String> play(long seed, List<Step<A>> history);

    /** Plays the histories of consecutive seeds, and reports the first that fails, made as short as it gets. */
    default Optional<String> search(long firstSeed, int count) {
        for (long seed = firstSeed; seed < firstSeed + count; seed++) {
            if (play(seed, history(seed)).isPresent()) {
                List<Step<A>> shortest = shorten(seed, history(seed));
                return Optional.of("seed " + seed + " (" + setting(seed) + "): "
                        + play(seed, shortest).orElseThrow()
                        + shortest.stream().map(step -> "\n" + step).collect(Collectors.joining()));
            }
        }
        return Optional.empty();
    }

    /** Leaves out steps until each that is left is needed. */
    private List<Step<A>> shorten(long seed, List<Step<A>> failing) {
        List<Step<A>> shortest = failing;
        for (int before = -1; before != shortest.size(); ) {
            before = shortest.size();
            for (int i = shortest.size() - 1; i >= 0; i--) {
                List<Step<A>> shorter = new ArrayList<>(shortest);
                shorter.remove(i);
                shortest = play(seed, shorter).isPresent() ? shorter : shortest;
            }
        }
        return shortest;
    }

    /** Steps in bursts and lulls. Each history draws on its own few of the faults, so that rare pairs meet often. */
    static <A extends Enum<A>> List<Step<A>> randomHistory(
            long seed, List<A> usual, List<A> faults, int longestLull, int longestFault) {
        var random = new SplittableRandom(~seed);
        List<A> menu = new ArrayList<>(usual);
        faults.stream().filter(fault -> random.nextInt(5) < 2).forEach(menu::add);
        List<Step<A>> steps = new ArrayList<>();
        long at = 0;
        for (int left = 5 + random.nextInt(35); left > 0; left--) {
            at += random.nextLong(List.of(20, 300, 3000, longestLull * 1000).get(random.nextInt(4)));
            steps.add(new Step<>(
                    at,
                    menu.get(random.nextInt(menu.size())),
                    random.nextInt(4),
                    1 + random.nextInt(random.nextBoolean() ? 6 : longestFault)));
        }
        return steps;
    }
}
