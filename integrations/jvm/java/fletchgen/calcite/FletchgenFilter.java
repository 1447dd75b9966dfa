package fletchgen.calcite;

import fletchgen.Query;
import java.util.List;
import org.apache.calcite.plan.RelTraitSet;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.RelWriter;
import org.apache.calcite.rel.SingleRel;

/**
 * Selects the rows that match a query in the column at {@code columnIndex}. It is not a {@code
 * Filter}, so that no rule merges it with one or changes its condition.
 */
public final class FletchgenFilter extends SingleRel {
  private final int columnIndex;
  private final Query query;

  public FletchgenFilter(RelTraitSet traits, RelNode input, int columnIndex, Query query) {
    super(input.getCluster(), traits, input);
    this.columnIndex = columnIndex;
    this.query = query;
  }

  /** Opens the operator that executes this node. */
  public FilterOperator open() {
    return new FilterOperator(columnIndex, query);
  }

  @Override
  public RelNode copy(RelTraitSet traits, List<RelNode> inputs) {
    return new FletchgenFilter(traits, sole(inputs), columnIndex, query);
  }

  @Override
  public RelWriter explainTerms(RelWriter writer) {
    return super.explainTerms(writer).item("column", columnIndex).item("query", query);
  }
}
