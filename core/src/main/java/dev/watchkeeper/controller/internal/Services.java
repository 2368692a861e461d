package dev.watchkeeper.controller.internal;

import dev.watchkeeper.informer.internal.Informers;
import dev.watchkeeper.transport.internal.ApiServer;
import dev.watchkeeper.transport.internal.Threads;
import java.time.Duration;

/** What a manager lends to its controllers. */
public record Services(
        ApiServer server,
        Informers informers,
        Threads threads,
        Grants grants,
        EventRecorder events,
        Duration drainTimeout) {}
