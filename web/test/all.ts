import "./inference";
import "./chart";
import "./answers";
import "./evaluation";
import "./runs";
import "./findings";
import "./pulls";
import "./state";
