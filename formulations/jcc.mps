* Source:     Pyomo MPS Writer
* Format:     Free MPS
*
NAME jcc
ROWS
 N  objective
 L  c_u_size_above(0_0)_
 L  c_u_size_above(0_1)_
 L  c_u_size_above(1_0)_
 L  c_u_size_above(1_1)_
 L  c_u_size_below(0_0)_
 L  c_u_size_below(0_1)_
 L  c_u_size_below(1_0)_
 L  c_u_size_below(1_1)_
 L  c_u_l1_budget(0)_
 L  c_u_l1_budget(1)_
 L  c_u_negative_margin(0_0)_
 L  c_u_negative_margin(0_1)_
 E  c_e_one_cluster(0)_
 E  c_e_one_cluster(1)_
 L  c_u_positive_margin(0_0)_
 L  c_u_positive_margin(0_1)_
 L  c_u_positive_margin(1_0)_
 L  c_u_positive_margin(1_1)_
 L  c_u_pair_link(0_1_0)_
 L  c_u_pair_link(0_1_1)_
COLUMNS
     coef(0_0) c_u_size_above(0_0)_ 1
     coef(0_0) c_u_size_below(0_0)_ -1
     coef(0_0) c_u_positive_margin(0_0)_ -2
     coef(0_1) c_u_size_above(0_1)_ 1
     coef(0_1) c_u_size_below(0_1)_ -1
     coef(0_1) c_u_positive_margin(1_0)_ -1
     coef(1_0) c_u_size_above(1_0)_ 1
     coef(1_0) c_u_size_below(1_0)_ -1
     coef(1_0) c_u_positive_margin(0_1)_ -2
     coef(1_1) c_u_size_above(1_1)_ 1
     coef(1_1) c_u_size_below(1_1)_ -1
     coef(1_1) c_u_positive_margin(1_1)_ -1
     coef_size(0_0) c_u_size_above(0_0)_ -1
     coef_size(0_0) c_u_size_below(0_0)_ -1
     coef_size(0_0) c_u_l1_budget(0)_ 1
     coef_size(0_1) c_u_size_above(0_1)_ -1
     coef_size(0_1) c_u_size_below(0_1)_ -1
     coef_size(0_1) c_u_l1_budget(0)_ 1
     coef_size(1_0) c_u_size_above(1_0)_ -1
     coef_size(1_0) c_u_size_below(1_0)_ -1
     coef_size(1_0) c_u_l1_budget(1)_ 1
     coef_size(1_1) c_u_size_above(1_1)_ -1
     coef_size(1_1) c_u_size_below(1_1)_ -1
     coef_size(1_1) c_u_l1_budget(1)_ 1
     intercept(0) c_u_negative_margin(0_0)_ 1
     intercept(0) c_u_positive_margin(0_0)_ -1
     intercept(0) c_u_positive_margin(1_0)_ -1
     intercept(1) c_u_negative_margin(0_1)_ 1
     intercept(1) c_u_positive_margin(0_1)_ -1
     intercept(1) c_u_positive_margin(1_1)_ -1
     negative_slack(0_0) objective 0.5
     negative_slack(0_0) c_u_negative_margin(0_0)_ -1
     negative_slack(0_1) objective 0.5
     negative_slack(0_1) c_u_negative_margin(0_1)_ -1
     MARK0000 'MARKER' 'INTORG'
     assign(0_0) c_e_one_cluster(0)_ 1
     assign(0_0) c_u_positive_margin(0_0)_ 8
     assign(0_0) c_u_pair_link(0_1_0)_ 1
     assign(0_1) c_e_one_cluster(0)_ 1
     assign(0_1) c_u_positive_margin(0_1)_ 8
     assign(0_1) c_u_pair_link(0_1_1)_ 1
     assign(1_0) c_e_one_cluster(1)_ 1
     assign(1_0) c_u_positive_margin(1_0)_ 5
     assign(1_0) c_u_pair_link(0_1_0)_ 1
     assign(1_1) c_e_one_cluster(1)_ 1
     assign(1_1) c_u_positive_margin(1_1)_ 5
     assign(1_1) c_u_pair_link(0_1_1)_ 1
     MARK0001 'MARKER' 'INTEND'
     positive_slack(0) objective 1
     positive_slack(0) c_u_positive_margin(0_0)_ -1
     positive_slack(0) c_u_positive_margin(0_1)_ -1
     positive_slack(1) objective 1
     positive_slack(1) c_u_positive_margin(1_0)_ -1
     positive_slack(1) c_u_positive_margin(1_1)_ -1
     same_cluster(0_1) objective 1.25
     same_cluster(0_1) c_u_pair_link(0_1_0)_ -1
     same_cluster(0_1) c_u_pair_link(0_1_1)_ -1
RHS
     RHS c_u_size_above(0_0)_ 0
     RHS c_u_size_above(0_1)_ 0
     RHS c_u_size_above(1_0)_ 0
     RHS c_u_size_above(1_1)_ 0
     RHS c_u_size_below(0_0)_ 0
     RHS c_u_size_below(0_1)_ 0
     RHS c_u_size_below(1_0)_ 0
     RHS c_u_size_below(1_1)_ 0
     RHS c_u_l1_budget(0)_ 3
     RHS c_u_l1_budget(1)_ 3
     RHS c_u_negative_margin(0_0)_ -1
     RHS c_u_negative_margin(0_1)_ -1
     RHS c_e_one_cluster(0)_ 1
     RHS c_e_one_cluster(1)_ 1
     RHS c_u_positive_margin(0_0)_ 7
     RHS c_u_positive_margin(0_1)_ 7
     RHS c_u_positive_margin(1_0)_ 4
     RHS c_u_positive_margin(1_1)_ 4
     RHS c_u_pair_link(0_1_0)_ 1
     RHS c_u_pair_link(0_1_1)_ 1
BOUNDS
 FR BOUND coef(0_0)
 FR BOUND coef(0_1)
 FR BOUND coef(1_0)
 FR BOUND coef(1_1)
 LO BOUND coef_size(0_0) 0
 LO BOUND coef_size(0_1) 0
 LO BOUND coef_size(1_0) 0
 LO BOUND coef_size(1_1) 0
 FR BOUND intercept(0)
 FR BOUND intercept(1)
 LO BOUND negative_slack(0_0) 0
 LO BOUND negative_slack(0_1) 0
 BV BOUND assign(0_0)
 BV BOUND assign(0_1)
 BV BOUND assign(1_0)
 BV BOUND assign(1_1)
 LO BOUND positive_slack(0) 0
 LO BOUND positive_slack(1) 0
 LO BOUND same_cluster(0_1) 0
 UP BOUND same_cluster(0_1) 1
QUADOBJ
     coef(0_0) coef(0_0) 1
     coef(0_1) coef(0_1) 1
     coef(1_0) coef(1_0) 1
     coef(1_1) coef(1_1) 1
ENDATA
