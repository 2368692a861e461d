package dev.watchkeeper.examples.middleware;

import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.util.Locale;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** The databases that are summarised, and where their operators keep the numbers of nodes. */
public enum Engine {
    MYSQL("mysql.presslabs.org/v1alpha1", "MysqlCluster"),
    REDIS("redis.redis.opstreelabs.in/v1beta2", "RedisCluster"),
    POSTGRESQL("postgresql.cnpg.io/v1", "Cluster"),
    ELASTICSEARCH("elasticsearch.k8s.elastic.co/v1", "Elasticsearch");

    private final String apiVersion;
    private final String kind;

    Engine(String apiVersion, String kind) {
        this.apiVersion = apiVersion;
        this.kind = kind;
    }

    public Kind<GenericKubernetesResource> kind() {
        return Kind.of(apiVersion, kind);
    }

    String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    int nodes(JsonNode spec) {
        return switch (this) {
            case MYSQL -> spec.path("replicas").asInt(1);
            case REDIS ->
                Stream.of("redisLeader", "redisFollower")
                        .mapToInt(role -> spec.path(role)
                                .path("replicas")
                                .asInt(spec.path("clusterSize").asInt(0)))
                        .sum();
            case POSTGRESQL -> spec.path("instances").asInt(1);
            case ELASTICSEARCH ->
                spec.path("nodeSets")
                        .valueStream()
                        .mapToInt(set -> set.path("count").asInt(0))
                        .sum();
        };
    }

    int readyNodes(JsonNode status) {
        return switch (this) {
            case MYSQL -> status.path("readyNodes").asInt(0);
            case REDIS ->
                status.path("readyLeaderReplicas").asInt(0)
                        + status.path("readyFollowerReplicas").asInt(0);
            case POSTGRESQL -> status.path("readyInstances").asInt(0);
            case ELASTICSEARCH -> status.path("availableNodes").asInt(0);
        };
    }
}
