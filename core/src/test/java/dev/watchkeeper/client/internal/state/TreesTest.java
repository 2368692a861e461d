package dev.watchkeeper.client.internal.state;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class TreesTest {
    @Test
    void fieldsThatTheClassLacksSurviveAnEditAlsoInsideLists() {
        JsonNode original =
                json("{'extra':1,'gone':2,'list':[{'name':'a','extra':3,'v':1},{'name':'b','extra':4,'v':1}]}");
        JsonNode seen = json("{'gone':2,'count':0,'list':[{'name':'a','v':1},{'name':'b','v':1}]}");
        JsonNode edited = json("{'count':0,'list':[{'name':'b','v':2},{'name':'c'}]}");
        assertThat(Trees.graft(original, seen, edited))
                .isEqualTo(json("{'extra':1,'list':[{'name':'b','extra':4,'v':2},{'name':'c'}]}"));
    }

    @Test
    void aStateIsOursOnlyIfWhatWeSentExplainsEveryDifference() {
        JsonNode sent = json("{'spec':{'a':2}}");
        JsonNode before = json("{'metadata':{'resourceVersion':'1'},'spec':{'a':1,'b':1}}");
        assertThat(Trees.explains(sent, before, json("{'metadata':{'resourceVersion':'2'},'spec':{'a':2,'b':1}}")))
                .isTrue();
        assertThat(Trees.explains(sent, before, json("{'metadata':{'resourceVersion':'2'},'spec':{'a':2,'b':2}}")))
                .isFalse();
        assertThat(Trees.explains(sent, before, json("{'metadata':{},'spec':{'a':2}}")))
                .isFalse();
        assertThat(Trees.explains(json("{'spec':{'a':2,'b':null}}"), before, json("{'metadata':{},'spec':{'a':2}}")))
                .isTrue();
    }

    @Test
    void aConditionKeepsItsTimeUntilItsStatusChanges() {
        ConfigMap object = new ConfigMapBuilder()
                .withNewMetadata()
                .withGeneration(2L)
                .endMetadata()
                .build();
        List<Condition> old = List.of(new Condition("2020-01-01T00:00:00Z", "", 1L, "Fine", "True", "Ready"));
        assertThat(Conditions.isTrue(object, old, "Ready")).isFalse();
        List<Condition> same = Conditions.set(object, old, "Ready", true, "Fine", "");
        assertThat(same).containsExactly(new Condition("2020-01-01T00:00:00Z", "", 2L, "Fine", "True", "Ready"));
        assertThat(Conditions.isTrue(object, same, "Ready")).isTrue();
        assertThat(Conditions.set(object, old, "Ready", false, "Broken", "")
                        .get(0)
                        .getLastTransitionTime())
                .doesNotStartWith("2020");
    }

    private static JsonNode json(String text) {
        return Json.tree(text.replace('\'', '"').getBytes(UTF_8));
    }
}
