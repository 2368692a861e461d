package dev.watchkeeper.simulation.internal.controllers;

import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** What an operator may have or do. Each history draws some. */
enum Feature {
    ELECTION,
    SHARDING,
    DIVIDED,
    MEMBERS,
    /** Home and a member have each joined under a further name. */
    ALIASES,
    /** Another hub, with owners of the same names, shares a member. */
    SECOND_HUB,
    /** A further controller runs in each member. */
    ON_EVERY_MEMBER,
    /** A store, and {@code onDeleted}. */
    STORE,
    BESIDE,
    ELSEWHERE,
    PRUNE,
    FINALIZER,
    SWEEP,
    PAUSE,
    OPTIONAL_KIND,
    LONG_WORK,
    TWO_CONTROLLERS,
    SELECTOR,
    /** Another cluster, with owners of the same names, sweeps the same outside systems. */
    SECOND_CLUSTER,
    /** Each owner names the outside system that is swept. */
    CREDENTIALS,
    /** A webhook changes a field that cannot be changed later. */
    ADMISSION,
    ENSURE,
    REPLACING,
    REFERENCES,
    POLLS,
    PLANS,
    /** The last faults never end. */
    LASTING_FAULTS;

    static final List<Feature> MODES = List.of(ELECTION, SHARDING, DIVIDED);
    private static final Set<Feature> NEED_MEMBERS = EnumSet.of(ALIASES, SECOND_HUB, ON_EVERY_MEMBER);

    static Set<Feature> draw(long seed) {
        var random = new SplittableRandom(seed * 31 + 7);
        Set<Feature> drawn = EnumSet.noneOf(Feature.class);
        Stream.of(values())
                .filter(feature -> random.nextInt(100) < (feature == PRUNE ? 70 : 40))
                .forEach(drawn::add);
        drawn.removeAll(MODES);
        MODES.stream().skip(random.nextInt(MODES.size() + 1)).findFirst().ifPresent(drawn::add);
        drawn.removeAll(drawn.contains(MEMBERS) ? Set.of() : NEED_MEMBERS);
        if (drawn.contains(ENSURE) || drawn.contains(REPLACING)) {
            drawn.add(BESIDE);
        }
        return drawn;
    }
}
