package dev.watchkeeper.examples.postgres;

import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A database and the role that owns it. */
@Group("postgres.example.com")
@Version("v1")
public final class Database extends CustomResource<Database.Spec, Database.Status> implements Namespaced {
    private static final long serialVersionUID = 1L;

    /** {@code server} names a Secret whose key {@code url} is an administrator's JDBC URL. */
    @ValidationRule(value = "self.server == oldSelf.server", message = "a database cannot move")
    public record Spec(
            @Required String server, @Required @Min(1) int connections) {}

    public record Status(
            @Nullable String name,
            @Nullable Long observedGeneration,
            @Nullable List<Condition> conditions) {}
}
