package dev.watchkeeper.cache.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.transport.internal.json.RawObject;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.ByteArrayInputStream;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class MetadataReaderTest {
    private static final List<String> MEMBERS = List.of(
            "",
            ",'labels':null,'ownerReferences':null",
            ",'labels':{'a':'1'},'generation':4",
            ",'labels':{'a':'2'},'finalizers':['x/y']",
            ",'labels':{'a':'1','b':'\\u00e9'},'deletionTimestamp':'2026-01-02T03:04:05Z'",
            ",'ownerReferences':[{'uid':'1','controller':true}],'namespace':'n'",
            ",'ownerReferences':[{'uid':'2'}],'labels':{'a':'1'},'uid':'u'");

    @Property(tries = 50, seed = "5")
    void nothingOfOneObjectShowsInTheNext(@ForAll long seed) {
        var reader = new MetadataReader();
        var interner = new Interner();
        new Random(seed).ints(40, 0, MEMBERS.size()).forEach(choice -> {
            byte[] json = ("{'metadata':{'name':'x'" + MEMBERS.get(choice) + "}}")
                    .replace('\'', '"')
                    .getBytes(UTF_8);
            ObjectMeta expected = new KubernetesSerialization()
                    .unmarshal(new ByteArrayInputStream(json), ConfigMap.class)
                    .getMetadata();

            Metadata read = reader.read(RawObject.of(json, false));

            assertThat(interner.labels(read.labels())).isEqualTo(requireNonNullElse(expected.getLabels(), Map.of()));
            assertThat(read).isEqualTo(new MetadataReader().read(RawObject.of(json, false)));
        });
    }
}
