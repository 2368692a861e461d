package dev.watchkeeper.client.internal.write;

import static java.util.Objects.requireNonNullElseGet;

import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The reads that the write path makes for itself. What they find shows in the caches, as a write's result does. */
public final class LiveReader {
    /**
     * Remembers which kinds a role written by hand does not let us get, so that the audit log is not filled with
     * refusals.
     */
    public static final class Refusals {
        private static final Duration MEMORY = Duration.ofMinutes(5);

        private final Map<List<String>, Deadline> known = new ConcurrentHashMap<>();
        private final Clock clock;

        public Refusals(Clock clock) {
            this.clock = clock;
        }

        private @Nullable Observed unlessForbidden(
                String verb, Target<?> target, boolean remember, Supplier<Observed> read) {
            List<String> permission =
                    List.of(verb, target.kind().toString(), target.key().namespace());
            Deadline refused = known.get(permission);
            if (remember && refused != null && !refused.hasPassed()) {
                return null;
            }
            try {
                return read.get();
            } catch (ApiException e) {
                if (e.code() != 403) {
                    throw e;
                }
                known.values().removeIf(Deadline::hasPassed);
                known.put(permission, Deadline.after(clock, MEMORY));
                return null;
            }
        }
    }

    private final ObjectRequests requests;
    private final InformerRegistry informers;
    private final Refusals refusals;

    public LiveReader(ObjectRequests requests, InformerRegistry informers, Refusals refusals) {
        this.requests = requests;
        this.informers = informers;
        this.refusals = refusals;
    }

    /** Null if we may neither get nor list the object. */
    @Nullable
    public Observed read(Target<?> target) {
        List<Packed<?>> before = informers.cached(target.kind(), target.key());
        Observed live = refusals.unlessForbidden("get", target, true, () -> requests.get(target));
        if (live == null) {
            // A watched kind can be listed, so a refusal is likely to pass, and must not turn the checks off for long.
            live = refusals.unlessForbidden("list", target, !informers.isWatched(target.kind()), () -> listOne(target));
        }
        if (live == null) {
            return null;
        }
        for (Packed<?> cached : before) {
            if (!live.hasUid(cached.uid())) {
                informers.deleted(target.kind(), target.key(), cached.uid(), cached.resourceVersion());
            }
        }
        if (live.exists()) {
            informers.written(target.kind(), live.json(), live.scanned(), live.metadata());
        }
        return live;
    }

    /** Without the right to read, a dry run of an empty patch shows the object. It needs only the write's own right. */
    Observed readBefore(Write write) {
        return requests.noting(() -> requireNonNullElseGet(read(write.target()), () -> patchNothing(write)));
    }

    private Observed patchNothing(Write write) {
        try {
            Write nothing =
                    new Write(Write.Verb.PATCH, write.target(), Json::object).on(write.isStatus() ? "status" : "");
            return new HttpWriter(requests, "", true).write(nothing).observed();
        } catch (ApiException e) {
            if (Failures.isNotFound(e)) {
                return Observed.absent(true);
            }
            throw e.code() == 400 || e.code() == 422
                    ? new ApiException(
                            403,
                            "Forbidden",
                            "admission refuses " + write.target() + " as it is, so a write to it needs get",
                            Duration.ZERO)
                    : e;
        }
    }

    private Observed listOne(Target<?> target) {
        return requests
                .list(
                        target.kind(),
                        target.resource()
                                .listOfOne(
                                        target.key().namespace(), target.key().name()),
                        object -> object.key().equals(target.key()),
                        true,
                        Observed::live)
                .stream()
                .findFirst()
                .orElse(Observed.absent(true));
    }
}
