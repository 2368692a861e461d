package dev.watchkeeper.controller;

import dev.watchkeeper.parts.internal.children.ApplyOption;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;

/**
 * An option of {@link Context#apply(HasMetadata, Apply, Apply...)}. Immutable; not for users to implement.
 *
 * <pre>{@code
 * context.apply(statefulSet, Apply.replacing(Propagation.ORPHAN), Apply.rollingWith(config));
 * }</pre>
 */
public interface Apply {
    /**
     * If the server will not change the object into this one but would create this one, as when an immutable field
     * differs, deletes it and makes it anew. While the old one is still going, the reconcile ends as
     * {@link Result#waiting waiting}. After a crash in between, the next apply simply creates it. An object that is not
     * this owner's child is never deleted. It cannot be combined with {@link #handingOver}.
     */
    static Apply replacing(Propagation propagation) {
        return new ApplyOption.Replacing(propagation);
    }

    /**
     * Takes over an existing object of this name, although this controller did not make it. The object is overwritten,
     * and from then on is deleted with its owner. One that something else controls is still refused.
     */
    static Apply adopting() {
        return new ApplyOption.Adopting();
    }

    /**
     * Leaves a field to someone else, such as {@code /spec/replicas} to an autoscaler. The value given, if any, is used
     * only to create the object. After that the field keeps its live value, and never drops to its default.
     *
     * @param jsonPointer a path through objects, not lists
     */
    static Apply handingOver(String jsonPointer) {
        return new ApplyOption.HandingOver(jsonPointer);
    }

    /**
     * Puts a checksum of these ConfigMaps' and Secrets' data on the object's Pod template, so that a change of them
     * rolls the Pods. Pass them as they were read or returned by a write.
     */
    static Apply rollingWith(HasMetadata... configuration) {
        return ApplyOption.RollingWith.of(List.of(configuration));
    }
}
