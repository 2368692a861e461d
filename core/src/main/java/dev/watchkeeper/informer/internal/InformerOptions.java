package dev.watchkeeper.informer.internal;

import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.internal.delivery.ProgressLog;
import dev.watchkeeper.informer.internal.reflector.ListWatcher;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import java.time.Duration;
import java.util.function.Consumer;

/**
 * What all the informers of one cluster have in common.
 *
 * @param namespaces where a watch looks unless it says otherwise
 * @param onRefusal hears that stored state cannot be used
 */
public record InformerOptions(
        ListWatcher.Factory servers,
        JsonCodec classes,
        Scheduler scheduler,
        Duration stallTimeout,
        Namespaces namespaces,
        ProgressLog.Factory logs,
        Consumer<StateException> onRefusal,
        Claims claims) {}
