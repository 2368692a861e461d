package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.runtime.internal.Clock;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Which faults are in force. Each is a sort and a subject, such as a replica or a namespace. */
final class Faults {
    private final Clock clock;
    private final Map<Action, Map<String, Long>> until = new EnumMap<>(Action.class);
    private long lastEnd;

    Faults(Clock clock) {
        this.clock = clock;
    }

    void begin(Action sort, String subject, Duration length) {
        long end = clock.nanos() + length.toNanos();
        until.computeIfAbsent(sort, unused -> new HashMap<>()).merge(subject, end, Math::max);
        lastEnd = Math.max(lastEnd, end);
    }

    boolean has(Action sort, String subject) {
        return remaining(sort, subject) > 0;
    }

    long remaining(Action sort, String subject) {
        return until.getOrDefault(sort, Map.of()).getOrDefault(subject, 0L) - clock.nanos();
    }

    /** Keeps those that only a person can mend, if they are in force now. Says whether there are any. */
    boolean prolong() {
        boolean any = false;
        for (Action sort : List.of(Action.REVOKE_NAMESPACE, Action.MEMBER_DOWN, Action.OUTSIDE_DOWN)) {
            for (Map.Entry<String, Long> fault :
                    until.getOrDefault(sort, Map.of()).entrySet()) {
                if (fault.getValue() > clock.nanos()) {
                    fault.setValue(Long.MAX_VALUE);
                    any = true;
                }
            }
        }
        return any;
    }

    Duration untilCalm() {
        return Duration.ofNanos(Math.max(0, lastEnd - clock.nanos()));
    }
}
