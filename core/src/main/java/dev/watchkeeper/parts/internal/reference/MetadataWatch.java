package dev.watchkeeper.parts.internal.reference;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Resource;
import dev.watchkeeper.transport.internal.ResourceVersions;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.WatchStream;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A watch of metadata that keeps nothing, and needs no right to list. Without a list it cannot tell what was deleted
 * before it began, so it vouches only for the changes since then.
 */
final class MetadataWatch implements Scheduler.Step {
    private static final Duration LENGTH = Duration.ofSeconds(25);
    private static final Duration STALL = Duration.ofSeconds(40);
    private static final Backoff BACKOFF = new Backoff(Duration.ofMillis(500), Duration.ofSeconds(30));

    /** Hears of the watch's events, on its thread. */
    interface Listener {
        void changed(Kind<?> kind, Metadata object, boolean deleted, Object run);

        /** The role does not allow this watch, which has ended. */
        void refused(MetadataWatch watch);
    }

    /** Its name is empty for a whole namespace, and its namespace too for the whole cluster. */
    final Target.Id scope;

    private final Kind<?> kind;
    private final RestClient server;
    private final Scheduler scheduler;
    private final Listener listener;
    private volatile @Nullable Object run;
    private String position = "";
    private int failures;

    /**
     * A server that has streaming lists, and an etcd too old for them, refuses to begin with the objects that exist.
     */
    private boolean fromNowOn;

    MetadataWatch(Kind<?> kind, Target.Id scope, RestClient server, Scheduler scheduler, Listener listener) {
        this.kind = kind;
        this.scope = scope;
        this.server = server;
        this.scheduler = scheduler;
        this.listener = listener;
    }

    /** The same value for as long as it has missed no change; null while it cannot see. */
    @Nullable
    Object unbrokenRun() {
        return run;
    }

    @Override
    public @Nullable Duration run() {
        Deadline least = Deadline.after(scheduler.clock(), BACKOFF.first());
        try (Call call = server.send(request())) {
            call.read(this::follow);
            failures = 0;
            return least.remaining();
        } catch (ApiException e) {
            fromNowOn = position.isEmpty() ? !fromNowOn && e.code() >= 500 : fromNowOn;
            // The server may have been restored meanwhile, so the position is given up too.
            run = null;
            position = "";
            if (e.code() == 403 || e.code() == 405) {
                listener.refused(this);
                return null;
            }
            failures++;
            return Backoff.longer(
                    e.retryAfter(),
                    fromNowOn && failures == 1 ? Duration.ZERO : scheduler.jitter(BACKOFF.after(failures)));
        }
    }

    private Request request() {
        Resource resource = server.discovery().resolve(kind);
        Key key = scope.key();
        boolean skipsExisting = fromNowOn && position.isEmpty();
        return (key.name().isEmpty()
                        ? Request.get(resource.path(key.namespace()))
                        : resource.listOfOne(key.namespace(), key.name()))
                .with("watch", true)
                .with("allowWatchBookmarks", true)
                .with("resourceVersion", position)
                .with("sendInitialEvents", skipsExisting ? "false" : "")
                .with("resourceVersionMatch", skipsExisting ? "NotOlderThan" : "")
                .with("timeoutSeconds", scheduler.jitter(LENGTH).toSeconds())
                .accepting(Request.METADATA)
                .unlimited(STALL);
    }

    /** Without a position, the server usually first tells of every object that exists, in no order. */
    private Object follow(InputStream body) throws IOException {
        Object current = position.isEmpty() ? new Object() : requireNonNull(run);
        run = current;
        var stream = new WatchStream(body, false);
        for (WatchStream.Type type = stream.next(); type != null; type = stream.next()) {
            Metadata object = MetadataReader.of(stream.object());
            position =
                    ResourceVersions.before(object.resourceVersion(), position) ? position : object.resourceVersion();
            if (type != WatchStream.Type.BOOKMARK) {
                listener.changed(kind, object, type == WatchStream.Type.DELETED, current);
            }
        }
        return current;
    }
}
