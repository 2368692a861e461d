package dev.watchkeeper.recorder.internal.intake;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.DecodeException;
import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.recorder.internal.journal.Authors;
import dev.watchkeeper.recorder.internal.journal.Changes;
import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.KindNames;
import dev.watchkeeper.recorder.internal.journal.NewRecords;
import dev.watchkeeper.transport.Kind;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** Turns one kind's changes into records. */
public final class Records {
    static final JsonMapper JSON = JsonMapper.shared();

    private static final List<String> TIMESTAMPS = List.of(
            "/series/lastObservedTime",
            "/lastTimestamp",
            "/deprecatedLastTimestamp",
            "/eventTime",
            "/firstTimestamp",
            "/deprecatedFirstTimestamp",
            "/metadata/creationTimestamp");

    private final Kind<?> kind;
    private final Redactor redactor;
    private final Map<String, ? extends Cache<?>> involved;
    private final boolean events;

    /** By UID, who has last edited an object while this process watched. A deleted object cannot tell that itself. */
    private final Map<String, List<String>> lastEditors = new HashMap<>();

    /** {@code involved} holds the caches that Events are enriched from, by {@link KindNames#groupAndKind}. */
    Records(Kind<?> kind, Redactor redactor, Map<String, ? extends Cache<?>> involved) {
        this.kind = kind;
        this.redactor = redactor;
        this.involved = involved;
        this.events = KindNames.isEvent(kind.apiVersion(), kind.name());
    }

    /**
     * Empty for what is not worth a record: being synced, an Event's expiry, or a change to nothing but ignored fields.
     */
    Optional<Entry> of(Change<?> change, Instant time, Followed stream) {
        if (change instanceof Change.Gap || change instanceof Change.Synced) {
            // Meanwhile another replica may have recorded an edit, or nobody.
            lastEditors.clear();
        }
        if (change instanceof Change.Gap<?> gap) {
            return Optional.of(NewRecords.gap(time, kind.apiVersion(), kind.name(), stream.widened(gap)));
        }
        if (change instanceof Change.Added<?> added) {
            return about("ADDED", added.object(), null, added.inferred(), time, stream, "");
        }
        if (change instanceof Change.Updated<?> updated) {
            return about("UPDATED", updated.object(), updated.previous(), updated.inferred(), time, stream, "");
        }
        return change instanceof Change.Deleted<?> deleted && !events
                ? about(
                        "DELETED",
                        deleted.object(),
                        null,
                        deleted.inferred(),
                        time,
                        stream,
                        deleted.cause().name())
                : Optional.empty();
    }

    private Optional<Entry> about(
            String type,
            Snapshot<?> snapshot,
            @Nullable Snapshot<?> previous,
            boolean inferred,
            Instant time,
            Followed stream,
            String cause) {
        ObjectNode record = NewRecords.head(time, type, kind.apiVersion(), kind.name())
                .put("namespace", snapshot.namespace())
                .put("name", snapshot.name())
                .put("uid", snapshot.uid())
                .put("resourceVersion", snapshot.resourceVersion())
                .put("inferred", inferred);
        if (!events) {
            stream.knownUntil(inferred).ifPresent(known -> record.put("after", known.toString()));
        }
        JsonNode object = tree(snapshot);
        JsonNode before = previous == null ? null : tree(previous);
        JsonNode managers = takeManagers(object);
        if (!cause.isEmpty()) {
            record.put("cause", cause);
        }
        if (before != null && !before.has("unreadable") && !object.has("unreadable")) {
            JsonNode managersBefore = takeManagers(before);
            var changes = new Changes(before, object, managers);
            if (changes.json().isEmpty()) {
                return Optional.empty();
            }
            record.set("changes", changes.json());
            if (!events) {
                Authors authors = Authors.of(changes, managersBefore, managers, !inferred);
                authors.names().forEach(record.putArray("managers")::add);
                if (authors.someUnknown()) {
                    record.put("unknownAuthor", true);
                }
                if (Authors.isEdit(changes)) {
                    noteEditors(snapshot.uid(), inferred || authors.someUnknown() ? List.of() : authors.names());
                }
            }
        } else if (before != null) {
            noteEditors(snapshot.uid(), List.of());
        } else if (type.equals("DELETED")) {
            List<String> last = requireNonNullElse(lastEditors.remove(snapshot.uid()), List.of());
            (inferred ? List.<String>of() : last).forEach(record.putArray("managers")::add);
        } else if (!events) {
            List<String> makers = Authors.makers(
                    managers, Facts.text(object, "/metadata/creationTimestamp"), !inferred && stream.isSynced());
            makers.forEach(record.putArray("managers")::add);
            noteEditors(snapshot.uid(), inferred ? List.of() : makers);
        }
        Entry.Subject subject = events
                ? occurrence(record, object, before)
                : new Entry.Subject(kind.apiVersion(), kind.name(), snapshot.namespace(), snapshot.name());
        return Optional.of(new Entry(
                0,
                time,
                type,
                kind.apiVersion(),
                kind.name(),
                snapshot.namespace(),
                snapshot.name(),
                snapshot.uid(),
                subject,
                JSON.writeValueAsBytes(record.set("object", object))));
    }

    private void noteEditors(String uid, List<String> names) {
        if (names.isEmpty()) {
            lastEditors.remove(uid);
        } else {
            lastEditors.put(uid, names);
        }
    }

    /** One object that cannot be parsed must not stop the rest, so it is recorded without its contents. */
    private JsonNode tree(Snapshot<?> snapshot) {
        try {
            JsonNode tree = JSON.readTree(snapshot.json());
            // An object that could not be redacted is left with its metadata alone, and refuses to be decoded.
            if (tree.size() == 3) {
                snapshot.decode();
            }
            return redactor.clean(tree);
        } catch (JacksonException | DecodeException e) {
            return JSON.createObjectNode()
                    .put("unreadable", "it is nested deeper than 500 levels, or has a name or number too long to read");
        }
    }

    private static JsonNode takeManagers(JsonNode object) {
        return object.get("metadata") instanceof ObjectNode metadata
                ? requireNonNullElse(metadata.remove("managedFields"), MissingNode.getInstance())
                : MissingNode.getInstance();
    }

    private Entry.Subject occurrence(ObjectNode record, JsonNode event, @Nullable JsonNode before) {
        record.put("count", count(event))
                .put("delta", Math.max(0, count(event) - (before == null ? 0 : count(before))));
        record.put(
                "occurredAt",
                TIMESTAMPS.stream()
                        .map(field -> event.at(field).asString(""))
                        .filter(time -> !time.isEmpty())
                        .findFirst()
                        .orElse(record.get("time").asString()));
        JsonNode reference = event.has("regarding") ? event.get("regarding") : event.path("involvedObject");
        UnaryOperator<String> text = name -> reference.path(name).asString("");
        var subject = new Entry.Subject(
                text.apply("apiVersion"), text.apply("kind"), text.apply("namespace"), text.apply("name"));
        ObjectNode about = record.putObject("involved")
                .put("apiVersion", subject.apiVersion())
                .put("kind", subject.kind())
                .put("namespace", subject.namespace())
                .put("name", subject.name())
                .put("uid", text.apply("uid"));
        Cache<?> cache = involved.get(KindNames.groupAndKind(subject.apiVersion(), subject.kind()));
        // The kubelet gives a Node's name as its UID.
        Optional.ofNullable(cache)
                .flatMap(known -> known.get(subject.namespace(), subject.name()))
                .filter(found -> text.apply("uid").isEmpty()
                        || found.uid().equals(text.apply("uid"))
                        || found.name().equals(text.apply("uid")))
                .ifPresent(found -> {
                    about.set(
                            "labels",
                            redactor.clean(JSON.valueToTree(Map.of("metadata", Map.of("labels", found.labels()))))
                                    .path("metadata")
                                    .path("labels"));
                    found.owners().stream()
                            .max(Comparator.comparing(Owner::controller))
                            .ifPresent(owner -> about.putPOJO("owner", owner));
                });
        return subject;
    }

    private static long count(JsonNode event) {
        return Math.max(
                1,
                Math.max(
                        event.at("/series/count").asLong(0),
                        Math.max(
                                event.path("count").asLong(0),
                                event.path("deprecatedCount").asLong(0))));
    }
}
