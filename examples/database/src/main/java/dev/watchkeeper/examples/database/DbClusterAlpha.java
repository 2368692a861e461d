package dev.watchkeeper.examples.database;

import dev.watchkeeper.webhook.FieldMapping;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import org.jspecify.annotations.Nullable;

/** The older version of {@link DbCluster}, which calls the replicas instances. */
@Group("db.example.com")
@Version(value = "v1alpha1", storage = false)
@io.fabric8.kubernetes.model.annotation.Kind("DbCluster")
public final class DbClusterAlpha extends CustomResource<DbClusterAlpha.Spec, DbCluster.Status> implements Namespaced {
    private static final long serialVersionUID = 1L;

    static final FieldMapping<DbClusterAlpha, DbCluster> FIELDS =
            FieldMapping.between(DbClusterAlpha.class, DbCluster.class).rename("spec.instances", "spec.replicas");

    public record Spec(
            String version,
            int instances,
            String storage,
            @Nullable String userSecret,
            @Nullable String host,
            boolean headless,
            boolean pdb,
            boolean monitoring) {}
}
