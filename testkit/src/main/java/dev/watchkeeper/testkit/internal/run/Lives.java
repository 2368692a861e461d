package dev.watchkeeper.testkit.internal.run;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.testkit.CrashTest;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** The operator in one run, through its crashes and restarts. Used on the test's thread. */
final class Lives {
    /** A process that ends this often in one step stays down until the next. */
    private static final int MOST_EXITS = 2;

    private final Setup setup;
    private final CrashTest.Run run;
    private final Supplier<Front> fronts;
    private final Trial.Result result;
    private final List<Trouble> exits = new ArrayList<>();
    private Front front;
    private Subject.@Nullable Life life;

    Lives(Setup setup, CrashTest.Run run, Supplier<Front> fronts, Trial.Result result) {
        this.setup = setup;
        this.run = run;
        this.fronts = fronts;
        this.result = result;
        front = fronts.get();
    }

    Front front() {
        return front;
    }

    Subject.Life life() {
        return requireNonNull(life);
    }

    void start() {
        life = setup.subject().start(front, run);
    }

    void beginStep() {
        exits.clear();
    }

    /** Says whether it has started the operator again. */
    boolean restartIfDead() {
        if (!front.isDead() || exits.size() == MOST_EXITS) {
            return false;
        }
        life().exit().ifPresent(exits::add);
        if (exits.size() < MOST_EXITS) {
            restart();
        }
        return true;
    }

    void restart() {
        stop();
        front = fronts.get();
        start();
    }

    List<Trouble> troubles(List<JsonNode> objects) {
        result.succeededOnce |= life().hasSucceeded();
        return Stream.concat(exits.stream().limit(1), life().troubles(objects).stream())
                .toList();
    }

    void stop() {
        Subject.Life last = life;
        life = null;
        if (last != null) {
            result.watched.addAll(front.watched());
            setup.samples.stream().filter(last::reconciles).forEach(result.owners::add);
            result.succeededOnce |= last.hasSucceeded();
            last.stop();
        }
    }
}
