package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Pager;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.function.Supplier;
import tools.jackson.databind.node.ObjectNode;

/** Single requests about objects: timed, and with a missing object told from a missing kind. */
public final class ObjectRequests {
    private final RestClient server;
    private final Clock clock;
    private final RequestLog log;
    private final Destination destination;

    public ObjectRequests(RestClient server, Clock clock, RequestLog log, Destination destination) {
        this.destination = destination;
        this.server = server;
        this.clock = clock;
        this.log = log;
    }

    public RestClient server() {
        return server;
    }

    /** {@code named}: whether the answer must be an object with a name. */
    public Written send(Target<?> target, Request request, boolean named) {
        return requesting(
                target.kind(),
                () -> server.call(request.warning(log::warned), (code, json) -> {
                    Observed answer = Observed.live(json);
                    if (named && answer.metadata().key().name().isEmpty()) {
                        throw new ApiException(
                                0, "", request + " was answered with JSON that is not an object", Duration.ZERO);
                    }
                    return new Written(code, answer, false);
                }));
    }

    /** For a read whose failure reaches the reconciler. */
    public <V> V noting(Supplier<V> read) {
        try {
            return read.get();
        } catch (ApiException e) {
            if (e.code() != 404) {
                log.readFailed(e);
            }
            throw e;
        }
    }

    public Observed get(Target<?> target) {
        Observed planned = destination.find(target.id());
        if (planned != null) {
            return planned;
        }
        try {
            return send(target, Request.get(target.path()), true).observed();
        } catch (ApiException e) {
            if (Failures.isNotFound(e)) {
                return Observed.absent(true);
            }
            throw e;
        }
    }

    /**
     * Each object's JSON, with its {@code apiVersion} and {@code kind}, turned into a result as it arrives.
     * {@code selected} is what the request selects.
     */
    public <V> List<V> list(
            Kind<?> kind,
            Request request,
            Predicate<Metadata> selected,
            boolean keepManagedFields,
            BiFunction<byte[], Metadata, V> convert) {
        List<V> objects = new ArrayList<>();
        Pager.Items items = Pager.Items.of(
                raw -> {
                    Metadata metadata = MetadataReader.of(raw);
                    if (destination.find(Target.Id.of(kind, metadata.key())) == null) {
                        objects.add(convert.apply(
                                Json.bytes(((ObjectNode) raw.tree())
                                        .put("apiVersion", kind.apiVersion())
                                        .put("kind", kind.name())),
                                metadata));
                    }
                },
                objects::clear);
        requesting(kind, () -> Pager.list(server, request.warning(log::warned), keepManagedFields, items));
        destination
                .all(kind)
                .filter(object -> selected.test(object.metadata()))
                .forEach(object -> objects.add(convert.apply(object.json(), object.metadata())));
        return objects;
    }

    private <V> V requesting(Kind<?> kind, Supplier<V> request) {
        long start = clock.nanos();
        try {
            return request.get();
        } catch (ApiException e) {
            // A missing object gets a Status that names it; a missing kind gets plain text, or a Status without a name.
            if (e.code() == 404 && !Text.of(e).contains("\" not found")) {
                server.discovery().forget(kind);
                server.discovery().resolve(kind);
            }
            throw e;
        } finally {
            log.requested(clock.nanos() - start);
        }
    }
}
