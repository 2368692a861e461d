package dev.watchkeeper.examples.database;

import io.fabric8.crd.generator.annotation.PreserveUnknownFields;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A database. Its CRD is generated from this class and {@link DbClusterAlpha}. */
@Group("db.example.com")
@Version("v1")
public final class DbCluster extends CustomResource<DbCluster.Spec, DbCluster.Status> implements Namespaced {
    private static final long serialVersionUID = 1L;

    /**
     * What a user asks for.
     *
     * @param storage of each replica; it can grow
     * @param userSecret a Secret whose content the Pods get, and restart for
     * @param host where an Ingress serves it, once it is migrated
     * @param backups a cron expression, in UTC
     * @param statefulSet is laid over the StatefulSet
     */
    public record Spec(
            @Required String version,
            @Min(1) int replicas,
            @Required @Pattern("^[1-9][0-9]*[MGT]i$") String storage,
            @Nullable String userSecret,
            @Nullable String host,
            boolean headless,
            boolean pdb,
            boolean monitoring,
            @Nullable String backups,
            @Nullable @PreserveUnknownFields Map<String, Object> statefulSet) {}

    public record Status(
            @Nullable Long observedGeneration,
            @Nullable String schemaVersion,
            @Nullable List<Condition> conditions) {}

    public static DbCluster of(String name, Spec spec) {
        var db = new DbCluster();
        db.getMetadata().setName(name);
        db.setSpec(spec);
        return db;
    }

    @Nullable
    String schemaVersion() {
        return getStatus() == null ? null : getStatus().schemaVersion();
    }
}
