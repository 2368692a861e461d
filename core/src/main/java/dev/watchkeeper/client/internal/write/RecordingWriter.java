package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.client.internal.state.FieldChange;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.informer.internal.InformerRegistry;
import dev.watchkeeper.transport.ApiException;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Notes which fields each write has changed, and tells {@link Fights} of them. */
public record RecordingWriter(InformerRegistry informers, ObjectRequests requests, WriteScope scope, Writer next)
        implements Writer {
    @Override
    public Written write(Write write) {
        boolean changes =
                write.yieldsObject() && write.verb() != Write.Verb.CREATE && write.verb() != Write.Verb.DELETE;
        Observed before = changes ? before(write) : null;
        String verb = (write.verb().name().toLowerCase(Locale.ROOT) + " " + write.subresource()).strip();
        Written result;
        try {
            result = next.write(write);
        } catch (ApiException e) {
            scope.log().wrote(new WriteRecord(verb, write.target().toString(), e.code(), null));
            throw e;
        }
        List<String> paths = null;
        if (before != null && before.hasUid(result.metadata().uid())) {
            List<FieldChange> fields =
                    before.metadata().resourceVersion().equals(result.metadata().resourceVersion())
                            ? List.of()
                            : FieldChange.between(
                                    before.content(), result.observed().content(), WriteRecord.MOST_FIELDS);
            fields.forEach(field -> scope.fights()
                    .changed(
                            scope.memory(),
                            write.target(),
                            result.metadata().uid(),
                            field,
                            () -> rival(before, field)));
            paths = fields.stream().map(FieldChange::path).toList();
        }
        scope.log().wrote(new WriteRecord(verb, write.target().toString(), result.code(), paths));
        return result;
    }

    /** Our write takes the field from its manager, whom a cache does not keep. So a suspect is read first. */
    private @Nullable Observed before(Write write) {
        Observed known = write.observed();
        if ((known == null || !known.isLive()) && scope.fights().lacksRival(write.target())) {
            try {
                return requests.get(write.target());
            } catch (ApiException e) {
                // The finding does without the name.
            }
        }
        return known != null
                ? known
                : informers.cached(write.target().kind(), write.target().key()).stream()
                        .filter(cached -> !cached.isPartial())
                        .findFirst()
                        .map(Observed::cached)
                        .orElse(null);
    }

    /** Null if it cannot be told from this state, and empty if nobody else holds the field, as when it was removed. */
    private @Nullable String rival(Observed before, FieldChange field) {
        return !before.isLive()
                ? null
                : before.tree()
                        .at("/metadata/managedFields")
                        .valueStream()
                        .filter(entry -> field.isIn(entry.path("fieldsV1")))
                        .map(entry -> entry.path("manager").asString(""))
                        .filter(manager -> !manager.equals(scope.we().controller()))
                        .distinct()
                        .collect(Collectors.joining(" and "));
    }
}
