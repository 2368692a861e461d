package dev.watchkeeper.client.internal.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.Resource;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import dev.watchkeeper.transport.internal.json.RawObject;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.util.List;

/** Objects from JSON with single quotes. */
public final class States {
    public static final Kind<ConfigMap> MAP = Kind.of(ConfigMap.class);
    public static final Target<ConfigMap> CHILD =
            new Target<>(MAP, new Resource("v1", "configmaps", true, false, true, List.of()), new Key("shop", "child"));

    private States() {}

    public static byte[] json(String text) {
        return text.replace('\'', '"').getBytes(UTF_8);
    }

    public static Observed live(String text) {
        return Observed.live(json(text), MetadataReader.of(RawObject.of(json(text), true)));
    }

    public static Packed<ConfigMap> packed(String text) {
        return packed(RawObject.of(json(text), false));
    }

    public static Packed<ConfigMap> packedWithFields(String text) {
        return packed(RawObject.of(json(text), true));
    }

    private static Packed<ConfigMap> packed(RawObject raw) {
        try (var codec = new Codec<>(JsonCodec.standard(), MAP, false, null, (object, message) -> {})) {
            return codec.pack(raw, MetadataReader.of(raw), null);
        }
    }

    /** {@code shop/child}, with more members in its metadata and beside it. */
    public static String child(String metadata, String rest) {
        return "{'metadata':{'namespace':'shop','name':'child','uid':'c','resourceVersion':'5'"
                + (metadata.isEmpty() ? "" : ",") + metadata + "}" + (rest.isEmpty() ? "" : ",") + rest + "}";
    }

    public static String heldBy(String manager, String operation, String fields) {
        return "{'manager':'" + manager + "','operation':'" + operation + "','apiVersion':'v1','fieldsV1':" + fields
                + "}";
    }
}
