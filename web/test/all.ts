import "./inference";
import "./answers";
import "./evaluation";
import "./runs";
import "./findings";
import "./pulls";
