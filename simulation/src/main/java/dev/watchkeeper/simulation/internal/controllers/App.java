package dev.watchkeeper.simulation.internal.controllers;

import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The owners' kind. */
@Group("simulated.example")
@Version("v1")
@Plural("apps")
public final class App extends CustomResource<App.Spec, App.Status> implements Namespaced {
    private static final long serialVersionUID = 1L;

    /**
     * What its user asks for.
     *
     * @param slots a bit for each child that is wanted at each site
     * @param host the id of its entry in the outside system; the latest owner to name it has it
     * @param member one more member to visit; empty for none
     */
    public record Spec(int slots, String host, String member) {}

    public record Status(
            @Nullable Long observedGeneration, @Nullable List<Condition> conditions) {}
}
