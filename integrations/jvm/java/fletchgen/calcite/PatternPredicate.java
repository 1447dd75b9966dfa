package fletchgen.calcite;

import fletchgen.Query;
import java.util.List;
import java.util.Optional;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.type.SqlTypeUtil;

/** A call of Dremio's LIKE or REGEXP_LIKE, or the negation of one. */
record PatternPredicate(boolean isLike, List<RexNode> operands, boolean isNegated) {
  static Optional<PatternPredicate> fromNode(RexNode node) {
    if (!(node instanceof RexCall call)) {
      return Optional.empty();
    }
    if (call.isA(SqlKind.NOT)) {
      return fromNode(call.getOperands().get(0))
          .map(inner -> new PatternPredicate(inner.isLike, inner.operands, !inner.isNegated));
    }
    // LIKE, ILIKE and RLIKE have the same SqlKind, so only the name distinguishes them.
    String name = call.getOperator().getName();
    boolean isLike = name.equalsIgnoreCase("LIKE");
    return isLike || name.equalsIgnoreCase("REGEXP_LIKE")
        ? Optional.of(new PatternPredicate(isLike, call.getOperands(), false))
        : Optional.empty();
  }

  /** Returns the reason why {@link #toQuery} cannot be used, if there is one. */
  Optional<String> getDeclineReason() {
    if (!(operands.get(0) instanceof RexInputRef column)
        || column.getType().getSqlTypeName() != SqlTypeName.VARCHAR) {
      return Optional.of("the operand is not a VARCHAR column");
    }
    if (!operands.stream().skip(1).allMatch(PatternPredicate::isText)) {
      return Optional.of("the pattern is not a constant");
    }
    if (operands.size() != 2 && !(isLike && getOperandText(2).length() == 1)) {
      return Optional.of("the call has flags, or an escape that is not one character");
    }
    return Optional.empty();
  }

  int columnIndex() {
    return ((RexInputRef) operands.get(0)).getIndex();
  }

  Query toQuery() {
    Query query = Query.forEngine(isLike ? "dremio-like" : "dremio-regex", getOperandText(1));
    query = isNegated ? query.with("invert", "true") : query;
    return operands.size() > 2 ? query.with("escape", getOperandText(2)) : query;
  }

  private String getOperandText(int operandIndex) {
    return RexLiteral.stringValue(operands.get(operandIndex));
  }

  private static boolean isText(RexNode node) {
    return node instanceof RexLiteral literal
        && !literal.isNull()
        && SqlTypeUtil.isCharacter(literal.getType());
  }
}
