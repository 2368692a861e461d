package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.client.internal.ownership.OwnerMark;
import dev.watchkeeper.client.internal.ownership.Ownership;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;

/**
 * Makes sure that the server has stored what names a child's owner, which admission may strip. A child without that
 * would outlive its owner, so the write fails, and a creation is undone.
 *
 * @param dryRun asks the server without storing anything
 */
public record MarkCheckWriter(WriteScope scope, Writer dryRun, Writer next) implements Writer {
    @Override
    public Written write(Write write) {
        if (!write.claims()) {
            return next.write(write);
        }
        Observed before = write.observed();
        boolean creates = before == null ? write.verb() == Write.Verb.CREATE : !before.exists();
        if (creates && scope.memory().losesMarks && !namesOwner(write, dryRun.write(write))) {
            throw stripped(write);
        }

        Written result = next.write(write);
        Metadata child = result.metadata();
        boolean named = namesOwner(write, result);
        // Beside a reference that does not control, the object is still someone else's.
        Owner controller = Ownership.controllerOf(child);
        if (controller == null
                ? scope.elsewhere().test(write.target())
                : controller.uid().equals(scope.we().owner().uid())) {
            scope.memory().noteMade(write.target().id(), child.uid());
        }
        if (named) {
            return result;
        }

        scope.memory().losesMarks = true;
        if (result.code() == 201) {
            next.write(new Write(
                            Write.Verb.DELETE,
                            write.target(),
                            () -> Json.object().put("propagationPolicy", "Background"))
                    .only(child.uid(), child.resourceVersion()));
        }
        throw stripped(write);
    }

    private boolean namesOwner(Write write, Written result) {
        String uid = scope.we().owner().uid();
        Metadata child = result.metadata();
        return child.owners().stream().anyMatch(reference -> reference.uid().equals(uid))
                || (uid.equals(child.labels().get(OwnerMark.LABEL))
                        && Ownership.markedOwner(
                                        write.target().kind(),
                                        child,
                                        result.observed().annotations())
                                != null);
    }

    private ApiException stripped(Write write) {
        return new ApiException(
                403,
                "MarksStripped",
                write.target() + " would outlive its owner, as the server drops "
                        + (scope.elsewhere().test(write.target())
                                ? "its label " + OwnerMark.LABEL + " or its annotation " + OwnerMark.OWNER
                                : "its owner reference")
                        + ". Have the admission policy keep that, or write the object through unowned()",
                Duration.ZERO);
    }
}
