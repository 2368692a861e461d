package dev.watchkeeper.controller.internal;

import dev.watchkeeper.informer.internal.Informers;
import dev.watchkeeper.ownership.internal.ShardOwnership;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.Threads;
import java.time.Duration;

/** What a manager lends to its controllers. */
public record Services(
        RestClient server,
        Informers informers,
        Threads threads,
        ShardOwnership grants,
        EventRecorder events,
        Duration drainTimeout) {}
