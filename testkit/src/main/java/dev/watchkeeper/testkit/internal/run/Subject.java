package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.testkit.CrashTest;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import tools.jackson.databind.JsonNode;

/** The operator that is explored: controllers in this JVM, or a process. */
public interface Subject {
    /** Starts it, with all its requests going to {@code front}. */
    Life start(Front front, CrashTest.Run run);

    /**
     * A process cannot be hurried, and its time cannot be moved. It has a control plane to itself, so all its runs use
     * one namespace, which is returned here.
     */
    Optional<String> namespaceOfProcess();

    default boolean isProcess() {
        return namespaceOfProcess().isPresent();
    }

    /** From a start to the next crash. */
    interface Life {
        /** Whether it has reacted to what it has been shown, so that the cluster can take its turn. */
        boolean isIdle();

        /** Whether it could still act by itself, after so long without a change. */
        boolean mayStillAct(Duration quiet, Trial.Care care);

        /** Whether it says that it has nothing left to do. */
        default boolean isFinished() {
            return false;
        }

        /** Hears that it has acted after so long without a change. */
        default void actedAfter(Duration quiet) {}

        /** Lets the cluster make several changes that the operator then hears of together, if that can be arranged. */
        default void atOnce(Runnable changes) {
            changes.run();
        }

        /** As if a few minutes had passed. */
        default void hurry() {}

        default void reconcileAll() {}

        /** How many reconciles it has ended, if that is known. */
        default int reconciles() {
            return 0;
        }

        boolean hasSucceeded();

        boolean reconciles(JsonNode sample);

        /** Why it is not ready. */
        default List<String> problems() {
            return List.of();
        }

        /** What it is failing at or waiting for, given the run's objects. */
        List<Trouble> troubles(List<JsonNode> objects);

        /** Why it has ended, if it has done so by itself. */
        default Optional<Trouble> exit() {
            return Optional.empty();
        }

        void stop();
    }
}
