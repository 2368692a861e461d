package dev.watchkeeper.cache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fabric8.kubernetes.api.model.LabelSelectorBuilder;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SelectorTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "a=x|true",
                "a==x|true",
                " a = x , n|true",
                "a!=x|false",
                "z!=x|true",
                "a in (y, x)|true",
                "a notin (x)|false",
                "z notin (x)|true",
                "!a|false",
                "!z|true",
                "n>4|true",
                "n<5|false",
                "a>1|false",
                "e=|true",
                "z=|false",
                "example.com/k=v|true",
                "e in (,x)|true",
                "''|true"
            })
    void matchesAsKubernetesDoes(String text, boolean matches) {
        Selector selector = Selector.parse(text);
        assertThat(selector.matches(Map.of("a", "x", "n", "5", "e", "", "example.com/k", "v")))
                .isEqualTo(matches);
        assertThat(Selector.parse(selector.toString())).isEqualTo(selector);
    }

    @ParameterizedTest
    @ValueSource(strings = {"a=b,", "=b", "a in b", "a in (b", "a b", "a=b=c", "a>x", "-a", "a=\u001b[2J", "!", "a,,b"})
    void refusesBadSyntaxInOnePlainLine(String text) {
        assertThatThrownBy(() -> Selector.parse(text))
                .hasMessageStartingWith("bad label selector")
                .hasMessageNotContaining("\u001b");
    }

    @Test
    void equalsTheSameSelectorFromASpec() {
        assertThat(Selector.of(new LabelSelectorBuilder()
                        .addToMatchLabels("a", "x")
                        .addNewMatchExpression()
                        .withKey("b")
                        .withOperator("DoesNotExist")
                        .endMatchExpression()
                        .build()))
                .isEqualTo(Selector.parse("!b,a==x"));
    }
}
