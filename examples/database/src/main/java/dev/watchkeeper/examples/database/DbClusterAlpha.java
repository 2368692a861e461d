package dev.watchkeeper.examples.database;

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

    public record Spec(
            String version,
            int instances,
            String storage,
            @Nullable String userSecret,
            @Nullable String host,
            boolean headless,
            boolean pdb,
            boolean monitoring) {}

    DbCluster up() {
        Spec old = getSpec();
        var db = new DbCluster();
        db.setMetadata(getMetadata());
        db.setSpec(new DbCluster.Spec(
                old.version(),
                old.instances(),
                old.storage(),
                old.userSecret(),
                old.host(),
                old.headless(),
                old.pdb(),
                old.monitoring()));
        db.setStatus(getStatus());
        return db;
    }

    static DbClusterAlpha down(DbCluster db) {
        DbCluster.Spec spec = db.getSpec();
        var old = new DbClusterAlpha();
        old.setMetadata(db.getMetadata());
        old.setSpec(new Spec(
                spec.version(),
                spec.replicas(),
                spec.storage(),
                spec.userSecret(),
                spec.host(),
                spec.headless(),
                spec.pdb(),
                spec.monitoring()));
        old.setStatus(db.getStatus());
        return old;
    }
}
