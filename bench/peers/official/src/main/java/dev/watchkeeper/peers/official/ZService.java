package dev.watchkeeper.peers.official;

import io.kubernetes.client.common.KubernetesListObject;
import io.kubernetes.client.common.KubernetesObject;
import io.kubernetes.client.openapi.models.V1ListMeta;
import io.kubernetes.client.openapi.models.V1ObjectMeta;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The custom resource, as this client's Gson reads it. */
record ZService(V1ObjectMeta metadata, Spec spec, @Nullable Status status) implements KubernetesObject {
    record Spec(String image, int replicas, int port) {}

    record Status(int pods) {}

    record Listing(V1ListMeta metadata, List<ZService> items) implements KubernetesListObject {
        @Override
        public V1ListMeta getMetadata() {
            return metadata;
        }

        @Override
        public List<ZService> getItems() {
            return items;
        }

        @Override
        public String getApiVersion() {
            return "zelda.io/v1";
        }

        @Override
        public String getKind() {
            return "ZServiceList";
        }
    }

    @Override
    public V1ObjectMeta getMetadata() {
        return metadata;
    }

    @Override
    public String getApiVersion() {
        return "zelda.io/v1";
    }

    @Override
    public String getKind() {
        return "ZService";
    }

    String image() {
        return spec.image();
    }

    int pods() {
        return status == null ? 0 : status.pods();
    }
}
