package dev.watchkeeper.recorder.internal.intake;

import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.util.Set;
import java.util.function.Predicate;

/**
 * A resource that the server has.
 *
 * @param names all that it has, in lower case
 * @param naming whether a typed name, perhaps with a group, stands for it
 */
public record Served(Kind<GenericKubernetesResource> kind, Set<String> names, Predicate<String> naming) {
    boolean answersTo(String typed) {
        return naming.test(typed);
    }
}
