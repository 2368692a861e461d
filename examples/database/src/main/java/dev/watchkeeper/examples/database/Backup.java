package dev.watchkeeper.examples.database;

import io.fabric8.generator.annotation.Required;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A request for one dump of a {@link DbCluster} in its namespace. */
@Group("db.example.com")
@Version("v1")
public final class Backup extends CustomResource<Backup.Spec, Backup.Status> implements Namespaced {
    private static final long serialVersionUID = 1L;

    public record Spec(@Required String cluster) {}

    public record Status(
            @Nullable Long observedGeneration,
            @Nullable String location,
            @Nullable List<Condition> conditions) {}

    public static Backup of(String name, String cluster) {
        var backup = new Backup();
        backup.getMetadata().setName(name);
        backup.setSpec(new Spec(cluster));
        return backup;
    }
}
