package dev.watchkeeper.cache.internal;

import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import dev.watchkeeper.transport.internal.json.RawObject;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.util.List;
import java.util.Map;

/** Snapshots for tests, without a server. */
public final class Samples {
    private final Codec<ConfigMap> codec =
            new Codec<>(JsonCodec.standard(), Kind.of(ConfigMap.class), false, null, (object, message) -> {});

    public Packed<ConfigMap> of(String name, String uid, int version) {
        return of(name, uid, version, Map.of(), Map.of());
    }

    public Packed<ConfigMap> of(String name, String uid, int version, Map<String, String> labels, Map<String, ?> data) {
        return pack(Map.of(
                "metadata",
                Map.of(
                        "namespace",
                        "ns",
                        "name",
                        name,
                        "uid",
                        uid,
                        "resourceVersion",
                        Integer.toString(version),
                        "labels",
                        labels,
                        "ownerReferences",
                        List.of(Map.of("uid", "owner-" + version % 3))),
                "data",
                data,
                "unknown",
                7));
    }

    Packed<ConfigMap> pack(Object json) {
        RawObject raw = RawObject.of(Json.bytes(json), false);
        return codec.pack(raw, MetadataReader.of(raw), null);
    }
}
