package dev.watchkeeper.informer.internal.storage;

import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.informer.internal.delivery.ProgressLog;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.runtime.internal.Scheduler;
import java.util.ServiceLoader;
import java.util.function.Consumer;
import java.util.function.Function;

/** One cluster's checkpoints in a {@link StateStore}. */
public interface Storage extends ProgressLog.Factory {
    /** The service that {@code watchkeeper-store} provides. */
    interface Provider {
        /**
         * Makes no request yet.
         *
         * @param provenance says what a watch's state is the state of; it may make a request
         * @param elected whether leadership decides who may write to the store
         * @param onRefusal hears that stored state cannot be used
         */
        Storage open(
                StateStore store,
                Function<WatchSpec<?>, Provenance> provenance,
                boolean elected,
                Scheduler scheduler,
                Consumer<StateException> onRefusal);
    }

    static Provider provider() {
        return ServiceLoader.load(Provider.class, Storage.class.getClassLoader())
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(
                        "a StateStore needs dev.watchkeeper:watchkeeper-store on the class path"));
    }

    /** Whether processes on several machines see the same state. */
    boolean isShared();
}
